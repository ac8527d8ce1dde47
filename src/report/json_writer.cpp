#include "report/json_writer.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/large_vectors.h"
#include "report/renderers.h"

namespace perfgap::report {

void JsonWriter::separate() {
    if (std::exchange(after_element_, false)) out_ += ',';
}

JsonWriter& JsonWriter::open(char bracket) {
    separate();
    out_ += bracket;
    return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
    out_ += bracket;
    after_element_ = true;
    return *this;
}

JsonWriter& JsonWriter::new_line() { return open('\n'); }

JsonWriter& JsonWriter::key(std::string_view name) {
    string(name);
    out_ += ':';
    after_element_ = false;
    return *this;
}

void JsonWriter::make_room(size_t bytes) {
    out_.reserve(out_.size() + 2 * bytes);
    prefer_huge_pages(out_.data(), out_.capacity());
}

JsonWriter& JsonWriter::plain_string(std::string_view text) {
    separate();
    after_element_ = true;
    out_.append(1, '"').append(text).append(1, '"');
    return *this;
}

JsonWriter& JsonWriter::string(std::string_view text) {
    const auto needs_no_escape = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '<'; };
    if (std::ranges::all_of(text, needs_no_escape)) return plain_string(text);
    separate();
    after_element_ = true;
    for (const char c : nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {
        out_ += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
    }
    return *this;
}

JsonWriter& JsonWriter::value(const Value& value) {
    if (const auto* text = std::get_if<std::string>(&value)) return string(*text);
    separate();
    after_element_ = true;
    const std::string digits = exact_text(value);
    out_ += digits.empty() ? std::string_view("null") : digits;
    return *this;
}

}  // namespace perfgap::report
