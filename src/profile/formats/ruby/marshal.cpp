#include <algorithm>

#include "base/units.h"
#include "profile/formats/selection.h"

namespace perfgap::profile {
namespace {

// Version 4.8, as marshal.c writes it.
class MarshalReader {
public:
    MarshalReader(std::string_view bytes, const Selection& selection)
        : size_(bytes.size()), rest_(bytes.substr(marshal_signature.size())), selector_(selection) {}

    void read() {
        value();
        // `stackprof --dump` ends with a line feed.
        if (rest_.find_first_not_of("\r\n") != std::string_view::npos) fail("more follows the end");
    }

private:
    [[noreturn]] void fail(std::string_view cause) const {
        throw Error("{} at offset {}", cause, size_ - rest_.size());
    }

    std::string_view take(size_t count) {
        if (count > rest_.size()) throw Error("it is cut short at offset {}", size_);
        rest_.remove_prefix(count);
        return {rest_.data() - count, count};
    }

    int64_t integer() {
        const int first = static_cast<int8_t>(take(1)[0]);  // NOLINT(bugprone-signed-char-misuse)
        if (std::abs(first) > 4) return first > 0 ? first - 5 : first + 5;
        const auto low = static_cast<int64_t>(lowest_byte_first(take(std::abs(first))));
        return first >= 0 ? low : low - (int64_t{1} << (-8 * first));
    }

    static uint64_t lowest_byte_first(std::string_view bytes) {
        uint64_t number = 0;
        for (size_t i = bytes.size(); i > 0; --i) number = number << 8 | static_cast<uint8_t>(bytes[i - 1]);
        return number;
    }

    size_t length() {
        const int64_t count = integer();
        if (count < 0) fail("a length is negative");
        return count;
    }

    std::string_view text() { return take(length()); }

    // Any integer of more than 31 bits, such as the address that names a frame.
    double large_integer() {
        ++objects_;
        const bool is_negative = take(1)[0] == '-';
        const std::string_view digits = take(2 * length());
        const double size = digits.size() > 8 ? no_number : static_cast<double>(lowest_byte_first(digits));
        return is_negative ? -size : size;
    }

    std::string_view symbol(char type) {
        if (type == ':') return symbols_.emplace_back(text());
        return item_at(symbols_, static_cast<double>(integer()), "the number of a symbol");
    }

    // Reads the bulk of a profile, its numbers, without a call.
    void value() {
        const char type = take(1)[0];
        if (type == 'l') return selector_.number(large_integer());
        if (type == 'i') return selector_.number(static_cast<double>(integer()));
        other_value(type, false);
    }

    void other_value(char type, bool has_variables) {
        switch (type) {
            case '0':
            case 'T':
            case 'F':
                return selector_.number(no_number);
            case ':':
            case ';':
                selector_.text(symbol(type));
                break;
            case '"':
            case 'f':
                give(scalars_.emplace_back(Scalar{objects_++, type, text()}));
                break;
            case '@':
                return follow_link(length());
            case 'I':
                if (has_variables) fail("variables are announced twice");
                return other_value(take(1)[0], true);
            case '[':
                ++objects_;
                selector_.open();
                for (size_t left = length(); left > 0; --left) value();
                selector_.close();
                break;
            case '{':
            case '}':
                hash(type == '}');
                break;
            default:
                return foreign_object(type, has_variables);
        }
        if (has_variables) skip_values(2 * length());
    }

    void hash(bool has_default) {
        ++objects_;
        selector_.open();
        for (size_t left = length(); left > 0; --left) {
            const char type = rest_.empty() ? '\0' : rest_[0];
            if (type == ':' || type == ';') {
                selector_.key(symbol(take(1)[0]));
            } else if (type == 'i' || type == 'l') {
                take(1);
                selector_.key(fmt::format("{}", type == 'l' ? large_integer() : static_cast<double>(integer())));
            } else {
                selector_.pass_over();
                value();
                selector_.pass_over();
            }
            value();
        }
        selector_.close();
        if (has_default) skip_values(1);
    }

    // A profile's metadata may hold anything. Its objects must be counted, as links go by number.
    void foreign_object(char type, bool has_variables) {
        selector_.number(no_number);
        if (type == 'e' || type == 'C') {  // a module or subclass, and then the object itself
            skip_values(1);
            return passing_over([&] { other_value(take(1)[0], has_variables); });
        }
        if (type != 'u') ++objects_;
        if (type == 'o' || type == 'S') {
            skip_values(1);
            skip_values(2 * length());
        } else if (type == 'U' || type == 'd') {
            skip_values(2);
        } else if (type == 'u' || type == 'c' || type == 'm' || type == 'M' || type == '/') {
            if (type == 'u') skip_values(1);
            text();
            if (type == '/') take(1);
        } else {
            fail(fmt::format("there is no value of type 0x{:02x}", static_cast<uint8_t>(type)));
        }
        if (has_variables) skip_values(2 * length());
        if (type == 'u') ++objects_;
    }

    template <typename Read>
    void passing_over(Read read) {
        selector_.pass_over();
        selector_.open();
        read();
        selector_.close();
    }

    void skip_values(size_t count) {
        passing_over([&] {
            for (; count > 0; --count) value();
        });
    }

    struct Scalar {
        size_t object;
        char type;
        std::string_view text;
    };

    void give(const Scalar& scalar) {
        if (scalar.type == '"') return selector_.text(scalar.text);
        selector_.number(parse_number(scalar.text).value_or(no_number));
    }

    // A profile repeats only strings, such as the name of a file.
    void follow_link(size_t object) {
        if (object >= objects_) fail("a link leads to no object");
        const auto found = std::ranges::lower_bound(scalars_, object, {}, &Scalar::object);
        if (found != scalars_.end() && found->object == object) return give(*found);
        selector_.number(no_number);
    }

    size_t size_;
    std::string_view rest_;
    Selector selector_;
    std::vector<std::string_view> symbols_;
    std::vector<Scalar> scalars_;
    size_t objects_ = 0;
};

}  // namespace

void select_from_marshal(std::string_view bytes, const Selection& selection) { MarshalReader(bytes, selection).read(); }

}  // namespace perfgap::profile
