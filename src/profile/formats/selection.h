#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"

// Reads chosen parts of nested lists and maps in one pass, whatever the order of keys, and builds no document.
namespace perfgap::profile {

inline constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

// What to do with a value and with those within it. Whatever is not selected is passed over.
struct Selection {
    std::function<void(double)> on_number;              // null, true and false are `no_number`
    std::function<void(std::string_view)> on_text;      // those are empty
    std::function<void(std::string_view key)> on_open;  // before any value here; the key is empty in a list
    std::map<std::string, Selection, std::less<>> members;

    // A path is keys with slashes between them. `*` stands for every key of a map or item of a list.
    Selection& operator[](std::string_view path);

    void into(double& number);
    void into(std::string& text);
    // Of a list.
    void into(std::vector<double>& numbers);
    void into(std::vector<std::string>& texts);
};

// Takes a parser's events to the selection.
class Selector {
public:
    explicit Selector(const Selection& root) : next_(&root) {}

    void number(double value) {
        if (next_ == nullptr) return;
        if (next_->on_open) next_->on_open(key_);
        next_->on_number ? next_->on_number(value) : number_as_text(value);
    }
    void text(std::string_view value);
    void open();
    void key(std::string_view name);
    void close();

    bool wants_next() const { return next_ != nullptr; }
    // Nothing is selected of the next value.
    void pass_over() { next_ = nullptr; }

private:
    struct Level {
        const Selection *own, *every;
    };

    void number_as_text(double value) const;

    const Selection* next_;
    std::string key_;
    std::vector<Level> levels_;
};

// The errors of all below lack the file's name, which `naming_errors` adds.
void select_from_json(std::string_view text, const Selection& selection);

inline constexpr std::string_view marshal_signature = "\x04\x08";
// Ruby's Marshal format. Symbols are texts, and objects of other classes are null.
void select_from_marshal(std::string_view bytes, const Selection& selection);

// Whether the text starts a JSON object with a key, at any depth, that matches the pattern.
bool has_json_key(std::string_view start, const std::string& pattern);

[[noreturn]] void throw_out_of_range(double number, std::string_view what);

// A whole number below `end`.
inline size_t whole_below(double number, size_t end, std::string_view what) {
    if (!(number >= 0) || number >= static_cast<double>(end)) throw_out_of_range(number, what);
    const auto whole = static_cast<int64_t>(number);
    if (static_cast<double>(whole) != number) throw_out_of_range(number, what);
    return whole;
}

template <typename Item>
const Item& item_at(const std::vector<Item>& items, double index, std::string_view what) {
    return items[whole_below(index, items.size(), what)];
}

// 0 where it is unknown, or negative as `eval` allows.
inline uint32_t line_number(double line) { return line >= 1 && line <= UINT32_MAX ? static_cast<uint32_t>(line) : 0; }

inline int64_t time_of_seconds(double seconds) {
    if (!(std::abs(seconds) < 4e9)) throw_out_of_range(seconds, "a time in seconds");
    return static_cast<int64_t>(seconds * 1e9);
}

template <typename Read>
auto naming_errors(const std::string& file, std::string_view format, Read read) {
    try {
        return read();
    } catch (const Error& error) {
        throw Error("{} is not a whole {} profile: {}", file, format, error.what());
    }
}

}  // namespace perfgap::profile
