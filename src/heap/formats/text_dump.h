#pragma once

#include <array>

#include "heap/reader.h"

// What the text formats have in common.
namespace perfgap::heap {

// A dump whose records each begin a line with one of a few characters. Other lines belong to the record before them.
// It is cut into pieces that can be read at the same time. Views of its text stay valid for as long as it lives.
class TextDump {
public:
    // Given the whole text and the offset of a line that starts like a record, whether it belongs to the one before.
    using Continues = bool (*)(std::string_view text, size_t line);

    TextDump(const DumpFile& file, std::string_view first_characters, Continues continues = nullptr);

    size_t pieces() const { return starts_.size() - 1; }

    // Calls `visit` with each record's text, up to the start of the next.
    template <typename Visit>
    void for_each_record(size_t piece, Visit visit) const {
        for (size_t start = starts_[piece], end = 0; start < starts_[piece + 1]; start = end) {
            end = next_record(start);
            visit(text_.substr(start, end - start));
        }
        mapping_.release(starts_[piece], starts_[piece + 1]);
    }

    // Calls `read` for each piece, on all CPUs.
    void read_pieces(const Progress& progress, const std::function<void(size_t piece)>& read) const;

    uint64_t offset_of(std::string_view record) const { return record.data() - text_.data(); }

    // A last record that cannot be read means that the dump was cut short.
    bool is_last(std::string_view record) const { return offset_of(record) + record.size() == text_.size(); }
    uint64_t line_of(std::string_view record) const;
    [[noreturn]] void refuse(std::string_view record, std::string_view expected) const;

    // `stray_lines` are those between records that are no part of one.
    void add_warnings(Description& description, bool cut_short, uint64_t stray_lines) const;

private:
    size_t next_record(size_t after) const;

    const DumpFile& file_;
    MappedFile mapping_;
    std::string_view text_;
    Continues continues_;
    std::array<bool, 256> begins_record_{};
    std::vector<size_t> starts_;  // of the pieces, and then the end
};

// The text from its first line that starts with `start`; empty if there is none.
std::string_view from_line_starting(std::string_view text, std::string_view start);

// Lines that are not blank.
uint64_t count_filled_lines(std::string_view text);

// Takes the hexadecimal digits off the start of a text.
inline uint64_t take_hex(std::string_view& text) {
    static constexpr auto digits = [] {
        std::array<uint8_t, 256> table{};
        table.fill(16);
        for (uint8_t i = 0; i < 16; ++i) table["0123456789abcdef"[i]] = table["0123456789ABCDEF"[i]] = i;
        return table;
    }();
    uint64_t number = 0;
    size_t i = 0;
    for (; i < text.size() && digits[static_cast<uint8_t>(text[i])] < 16; ++i)
        number = number << 4 | digits[static_cast<uint8_t>(text[i])];
    text.remove_prefix(i);
    return number;
}

// Takes the next "0x7f00" off a list, whatever separates them. Gives 0 at its end, and passes over null.
inline uint64_t take_address(std::string_view& list) {
    while (!list.empty()) {
        const bool digits_follow = list.front() == 'x';
        list.remove_prefix(1);
        if (const uint64_t address = digits_follow ? take_hex(list) : 0; address != 0) return address;
    }
    return 0;
}

}  // namespace perfgap::heap
