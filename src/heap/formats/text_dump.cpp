#include "heap/formats/text_dump.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "heap/formats/cursor.h"

namespace perfgap::heap {
namespace {

size_t byte_order_mark_size(std::string_view text) { return text.starts_with("\xEF\xBB\xBF") ? 3 : 0; }

}  // namespace

TextDump::TextDump(const DumpFile& file, std::string_view first_characters, Continues continues)
    : file_(file), mapping_(file.plain, file.name), text_(mapping_.bytes()), continues_(continues) {
    constexpr size_t piece_bytes = 2 << 20;
    for (const char first : first_characters) begins_record_[static_cast<uint8_t>(first)] = true;
    const size_t first = byte_order_mark_size(text_);
    const bool starts_at_once = first < text_.size() && begins_record_[static_cast<uint8_t>(text_[first])];
    starts_.push_back(starts_at_once ? first : next_record(first));
    while (starts_.back() < text_.size()) {
        const size_t start = starts_.back();
        starts_.push_back(next_record(start + piece_bytes));
        mapping_.release(start, starts_.back());
    }
}

size_t TextDump::next_record(size_t after) const {
    while ((after = text_.find('\n', after)) < text_.size() - 1) {
        if (!begins_record_[static_cast<uint8_t>(text_[++after])]) continue;
        if (continues_ == nullptr || !continues_(text_, after)) return after;
    }
    return text_.size();
}

void TextDump::read_pieces(const Progress& progress, const std::function<void(size_t)>& read) const {
    parallel_for(pieces(), [&](size_t piece) {
        read(piece);
        mapping_.release(starts_[piece], starts_[piece + 1]);  // merging what was found reads its texts again
        progress("counting objects", static_cast<double>(piece) / static_cast<double>(pieces()));
    });
}

uint64_t TextDump::line_of(std::string_view record) const {
    return std::ranges::count(text_.substr(0, offset_of(record)), '\n') + 1;
}

void TextDump::refuse(std::string_view record, std::string_view expected) const {
    throw_corrupt(file_, offset_of(record), fmt::format("line {} is not {}", line_of(record), expected));
}

void TextDump::add_warnings(Description& description, bool cut_short, uint64_t stray_lines) const {
    if (cut_short) description.warnings.push_back(cut_short_warning(file_));
    stray_lines += count_filled_lines(text_.substr(0, starts_.front()).substr(byte_order_mark_size(text_)));
    if (stray_lines > 0)
        description.warnings.push_back("lines left out, as they are no part of a dump: " + format_number(stray_lines));
}

std::string_view from_line_starting(std::string_view text, std::string_view start) {
    text.remove_prefix(byte_order_mark_size(text));
    if (text.starts_with(start)) return text;
    const size_t before = text.find("\n" + std::string(start));
    return before == std::string_view::npos ? std::string_view() : text.substr(before + 1);
}

uint64_t count_filled_lines(std::string_view text) {
    return std::ranges::count_if(split_lines(text), [](std::string_view line) { return !trim(line).empty(); });
}

}  // namespace perfgap::heap
