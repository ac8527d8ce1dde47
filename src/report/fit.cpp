#include "report/fit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace perfgap::report {
namespace {

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool continues_character(char c) { return (c & 0xc0) == 0x80; }

// The number of leading parts that are packages: those before a class, so that `libc.so.6` has none.
size_t count_packages(const std::vector<std::string_view>& parts) {
    const auto is_package = [](std::string_view part) {
        return !part.empty() && is_lower(part.front()) && part.find_first_of(" /:") == std::string_view::npos;
    };
    const auto type = std::ranges::find_if_not(parts, is_package);
    return type != parts.end() && !type->empty() && is_upper(type->front()) ? type - parts.begin() : 0;
}

std::string abbreviate_packages(std::string_view name, size_t excess) {
    const std::vector<std::string_view> parts = split(name, '.');
    const size_t packages = count_packages(parts);
    std::string shorter;
    for (size_t i = 0; i < parts.size(); ++i) {
        const bool abbreviate = i < packages && excess > 0;
        if (abbreviate) excess -= std::min(excess, display_width(parts[i]) - 1);
        shorter.append(i > 0 ? "." : "").append(abbreviate ? parts[i].substr(0, 1) : parts[i]);
    }
    return shorter;
}

std::string_view head(std::string_view text, size_t width) {
    size_t end = 0;
    for (size_t next = 1; next <= text.size(); ++next) {
        if (next < text.size() && continues_character(text[next])) continue;
        if (display_width(text.substr(0, next)) > width) break;
        end = next;
    }
    return text.substr(0, end);
}

std::string_view tail(std::string_view text, size_t width) {
    size_t begin = text.size();
    for (size_t next = text.size(); next-- > 0;) {
        if (continues_character(text[next])) continue;
        if (display_width(text.substr(next)) > width) break;
        begin = next;
    }
    return text.substr(begin);
}

}  // namespace

size_t display_width(std::string_view text) {
    if (std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; })) return text.size();
    // fmt knows which characters are wide, and shows it by how much it pads.
    const size_t padding = fmt::formatted_size("{:<{}}", text, text.size()) - text.size();
    return text.size() - padding;
}

std::string shorten(std::string_view text, size_t width) {
    const size_t full = display_width(text);
    if (full <= width) return std::string(text);
    std::string abbreviated = abbreviate_packages(text, full - width);
    if (display_width(abbreviated) <= width) return abbreviated;
    constexpr std::string_view gap = "...";
    const size_t room = width - std::min(width, gap.size());
    // The end of a name tells more than its start.
    return fmt::format("{}{}{}", head(abbreviated, room / 3), gap, tail(abbreviated, room - room / 3));
}

std::vector<std::string_view> wrap(std::string_view text, size_t width) {
    if (width == 0) return {text};
    std::vector<std::string_view> lines;
    size_t used = 0;
    for (const std::string_view word : split(text, ' ')) {
        const size_t needed = display_width(word);
        if (lines.empty() || used + 1 + needed > width) {
            lines.push_back(word);
            used = needed;
        } else {
            lines.back() = text.substr(lines.back().data() - text.data(), lines.back().size() + 1 + word.size());
            used += 1 + needed;
        }
    }
    return lines;
}

}  // namespace perfgap::report
