#include "changes/diff_lines.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/lines.h"
#include "base/text.h"

namespace perfgap::changes {
namespace {

struct DiffLine {
    uint32_t line;  // in B; a removed one has that of the line which follows it
    std::string_view text;
};

using DiffsByFile =
    std::multimap<std::string, std::pair<std::string, std::vector<DiffLine>>>;  // by the last part of the path

DiffsByFile read_patch(std::string_view patch) {
    static const RE2 hunk(R"(@@ -[\d,]+ \+(\d+)(,0)?\b)"), of_no_effect(R"([-+]\s*(//.*|/?\*.*|#.*)?)", RE2::Latin1);
    DiffsByFile files;
    std::vector<DiffLine>* lines = nullptr;
    uint32_t number = 0;
    for_each_line(patch, [&](std::string_view line, size_t) {
        re2::StringPiece text(line.data(), line.size());
        if (line.starts_with("diff --git ")) {
            lines = nullptr;
        } else if (lines == nullptr && line.starts_with("+++ b/")) {
            const std::string path(trim(line.substr(line.find('/'))));
            lines = &files.insert({Path(path).filename(), {path, {}}})->second.second;
        } else if (std::string only_removes; lines != nullptr && RE2::Consume(&text, hunk, &number, &only_removes)) {
            number += only_removes.empty() ? 0 : 1;
        } else if (lines != nullptr && (line.starts_with('+') || line.starts_with('-'))) {
            if (!RE2::FullMatch(text, of_no_effect)) lines->push_back({number, line});
            number += line.starts_with('+') ? 1 : 0;
        }
    });
    return files;
}

// The file whose path ends most like the method's; null unless that is one alone. A Java file's place has no folders,
// but its package has them.
const std::vector<DiffLine>* diff_of(const DiffsByFile& files, const std::string& method, const Place& place) {
    std::string package = method.substr(0, method.rfind('.', method.rfind('.') - 1) + 1);
    std::ranges::replace(package, '.', '/');
    const std::string path = '/' + (place.file.ends_with(".rb") ? "" : package) + place.file;
    std::multimap<ptrdiff_t, const std::vector<DiffLine>*, std::greater<>> by_likeness;
    const auto [first, last] = files.equal_range(Path(place.file).filename());
    for (auto file = first; file != last; ++file) {
        const auto& [name, lines] = file->second;
        const auto differs = std::mismatch(path.rbegin(), path.rend(), name.rbegin(), name.rend()).first;
        by_likeness.emplace(std::count(path.rbegin(), differs, '/'), &lines);
    }
    return !by_likeness.empty() && by_likeness.count(by_likeness.begin()->first) == 1 ? by_likeness.begin()->second
                                                                                      : nullptr;
}

std::vector<std::string> lines_from(const std::vector<DiffLine>& diff, uint32_t first) {
    constexpr size_t most = 6, widest = 140;
    constexpr uint32_t reach = 4;
    std::vector<std::string_view> chosen;
    uint32_t last = first;
    auto next = std::ranges::lower_bound(diff, first, {}, &DiffLine::line);
    // What the line replaces may stand before a comment.
    while (next != diff.begin() && std::prev(next)->text[0] == '-' && std::prev(next)->line + reach >= first) --next;
    for (; next != diff.end() && next->line <= last + reach; ++next) {
        // Many removed lines would leave no room for what replaces them.
        const bool is_crowding = next->text[0] == '-' && chosen.size() >= most / 2 &&
                                 std::ranges::any_of(next, diff.end(), [&](const DiffLine& later) {
                                     return later.line == next->line && later.text[0] == '+';
                                 });
        if (!is_crowding) chosen.push_back(next->text);
        if (chosen.size() == most) break;
        last = next->line;
    }
    size_t indent = std::string_view::npos;
    for (const std::string_view text : chosen) indent = std::min(indent, text.find_first_not_of(" \t", 1));
    std::vector<std::string> lines;
    for (const std::string_view text : chosen) {
        std::string& line = lines.emplace_back(std::string{text[0], ' '}.append(text.substr(indent, widest)));
        std::ranges::replace(line, '\t', ' ');
    }
    return lines;
}

}  // namespace

void add_diff_lines(CodeComparison& code, std::string_view patch) {
    const DiffsByFile files = read_patch(patch);
    for (auto& [name, change] : code.methods) {
        const auto place = code.places.find(name);
        if (change.state == MethodChange::removed || change.line == 0 || place == code.places.end()) continue;
        if (const auto* diff = diff_of(files, name, place->second)) change.diff = lines_from(*diff, change.line);
    }
}

}  // namespace perfgap::changes
