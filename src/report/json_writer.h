#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "report/document.h"

namespace perfgap::report {

// Writes JSON as it goes, since a tree of a million rows would cost far more than its text. The output is ASCII
// without `<`, so it is safe on a terminal and inside a script element.
class JsonWriter {
public:
    explicit JsonWriter(std::string before = "") : out_(std::move(before)) {}

    JsonWriter& open(char bracket);
    JsonWriter& close(char bracket);
    JsonWriter& key(std::string_view name);
    JsonWriter& string(std::string_view text);
    JsonWriter& plain_string(std::string_view text);  // that is known to need no escapes
    JsonWriter& value(const Value& value);
    JsonWriter& new_line();  // before the next key or element

    template <typename Range, typename Write>
    JsonWriter& array(const Range& items, Write write) {
        open('[');
        for (const auto& item : items) write(item);
        return close(']');
    }

    // For so many more bytes, and as many again.
    void make_room(size_t bytes);
    std::string finish() { return std::move(out_); }

private:
    void separate();

    std::string out_;
    bool after_element_ = false;
};

}  // namespace perfgap::report
