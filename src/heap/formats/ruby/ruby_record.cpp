#include "heap/formats/ruby/ruby_record.h"

#include <algorithm>
#include <cstring>

#include "heap/formats/text_dump.h"

namespace perfgap::heap::ruby {
namespace {

// A key's last eight characters, which tell Ruby's keys apart.
constexpr uint64_t key_code(std::string_view key) {
    uint64_t code = 0;
    for (const char c : key) code = code << 8 | static_cast<uint8_t>(c);
    return code;
}

constexpr size_t garbled_size = garbled_byte.size() + 6;

bool ends_within_garbled_byte(std::string_view text) {
    return text.substr(text.size() - std::min(text.size(), garbled_size - 1)).find(garbled_byte) !=
           std::string_view::npos;
}

// At the end of the text every step does nothing, so that only the loop over the keys needs to look out for it.
class RecordScanner {
public:
    explicit RecordScanner(std::string_view text) : start_(text.data()), at_(start_), end_(start_ + text.size()) {}

    bool read(Record& record) {
        if (!take('{')) return false;
        for (at_ = after_separators(at_); take('"'); at_ = after_separators(at_)) {
            uint64_t code = 0;
            while (at_ < end_ && *at_ != '"') code = code << 8 | static_cast<uint8_t>(*at_++);
            if (!take('"') || !take(':')) return false;
            take(' ');
            read_value(code, record);
        }
        if (!take('}')) return false;
        record.text_bytes = at_ - start_;
        return !record.type.empty() && (record.address != 0 || record.type == "ROOT");
    }

private:
    void read_value(uint64_t code, Record& record) {
        // clang-format off
        switch (code) {
            case key_code("address"): record.address = address(); break;
            case key_code("type"): record.type = word(); break;
            case key_code("class"): record.class_address = address(); break;
            case key_code("superclass"): record.superclass = address(); break;
            case key_code("memsize"): record.bytes = number(); break;
            case key_code("slot_size"): record.slot_bytes = number(); break;
            case key_code("references"): record.references = enclosed('[', ']'); break;
            case key_code("flags"): enclosed('{', '}'); break;
            case key_code("coderange"): word(); break;
            case key_code("encoding"): record.encoding = word(); break;
            case key_code("imemo_type"): record.detail = word(); break;
            case key_code("root"): case key_code("struct"): record.detail = text(); break;
            case key_code("bytesize"): case key_code("length"): case key_code("size"): record.length = number(); break;
            case key_code("value"): record.value = text(); break;
            case key_code("shared"): record.shared = truth(); break;
            case key_code("embedded"): record.embedded = truth(); break;
            case key_code("frozen"): record.frozen = truth(); break;
            case key_code("singleton"): record.singleton = truth(); break;
            case key_code("name"): record.name = text(); break;
            case key_code("real_class_name"): record.real_class_name = text(); break;
            case key_code("file"): record.file = text(); break;
            case key_code("line"): record.line = number(); break;
            case key_code("method"): record.method = text(); break;
            case key_code("generation"): record.generation = number(); break;
            default: skip_value();
        }
        // clang-format on
    }

    bool take(char wanted) {
        const bool is_there = at_ < end_ && *at_ == wanted;
        if (is_there) ++at_;
        return is_there;
    }

    const char* after_separators(const char* place) const {
        while (place < end_ && (*place == ',' || static_cast<uint8_t>(*place) <= ' ')) ++place;
        return place;
    }

    const char* find(const char* from, char wanted) const {
        const void* found = std::memchr(from, wanted, end_ - from);
        return found == nullptr ? end_ : static_cast<const char*>(found);
    }

    std::string_view take_through(const char* closer) {
        const std::string_view inside(at_, closer);
        at_ = closer == end_ ? end_ : closer + 1;
        return inside;
    }

    std::string_view enclosed(char opener, char closer) {
        return take(opener) ? take_through(find(at_, closer)) : std::string_view();
    }
    std::string_view word() { return enclosed('"', '"'); }

    // Old versions write "(nil)" for null.
    uint64_t address() {
        std::string_view digits = word();
        return take_address(digits);
    }

    uint64_t number() {
        uint64_t value = 0;
        while (at_ < end_ && *at_ >= '0' && *at_ <= '9') value = value * 10 + (*at_++ - '0');
        return value;
    }

    bool truth() {
        const bool is_true = take('t');
        skip_literal();
        return is_true;
    }

    // A quote ends a text if a key or the record's end comes next. That holds whether or not the text has escapes.
    bool ends_text(const char* quote) const {
        const char* next = after_separators(quote + 1);
        if (next == end_) return false;
        if (*next == '}')
            return (next + 1 == end_ || next[1] == '\n' || next[1] == '\r') &&
                   !ends_within_garbled_byte({start_, quote});
        if (*next++ != '"' || quote[1] != ',') return false;
        while (next < end_ && ((*next >= 'a' && *next <= 'z') || *next == '_')) ++next;
        return end_ - next >= 2 && next[0] == '"' && next[1] == ':';
    }

    std::string_view text() {
        if (!take('"')) return {};
        const char* quote = find(at_, '"');
        while (quote != end_ && !ends_text(quote)) quote = find(quote + 1, '"');
        return take_through(quote);
    }

    void skip_literal() {
        while (at_ < end_ && *at_ != ',' && *at_ != '}') ++at_;
    }

    void skip_value() {
        if (at_ == end_) return;
        if (*at_ == '"') {
            text();
        } else if (*at_ == '{' || *at_ == '[') {
            enclosed(*at_, *at_ == '{' ? '}' : ']');
        } else {
            skip_literal();
        }
    }

    const char *start_, *at_, *end_;
};

}  // namespace

std::string Record::site() const {
    // A negative line, which `eval` allows, is written without its sign.
    return file.empty() ? "" : std::string(file) + ":" + std::to_string(static_cast<int64_t>(line));
}

std::optional<Record> parse_record(std::string_view text) {
    std::optional<Record> record = Record{};
    if (!RecordScanner(text).read(*record)) record.reset();
    return record;
}

bool continues_garbled_record(std::string_view text, size_t line) {
    return !text.substr(line).starts_with(R"({"address":)") && ends_within_garbled_byte(text.substr(0, line - 1));
}

std::string unescaped(std::string_view text) {
    constexpr std::string_view letters = "btnfr\"\\/", meanings = "\b\t\n\f\r\"\\/";
    std::string plain;
    plain.reserve(text.size());
    for (size_t i = 0; i < text.size(); ++i) {
        const std::string_view escape = text[i] == '\\' ? text.substr(i + 1, 5) : std::string_view();
        if (!escape.empty() && text.substr(i).starts_with(garbled_byte) && text.size() - i >= garbled_size) {
            plain += '?';
            i += garbled_size - 1;
        } else if (escape.size() == 5 && escape.starts_with("u00")) {
            std::string_view digits = escape.substr(3);
            plain += static_cast<char>(take_hex(digits));
            i += escape.size();
        } else if (!escape.empty() && letters.find(escape[0]) != std::string_view::npos) {
            plain += meanings[letters.find(escape[0])];
            ++i;
        } else {
            plain += text[i];
        }
    }
    return plain;
}

}  // namespace perfgap::heap::ruby
