#include "profile/views/find_symbol.h"

#include <re2/re2.h>

#include <algorithm>
#include <bitset>
#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace perfgap::profile {
namespace {

constexpr size_t most_suggestions = 10;

// From best to worst. The loose ones ignore letter case, parameters and how the parts of a name are joined.
enum class Match { exact, last_parts, loose_last_parts, end, part, loose_part, none };

std::string loosen(std::string_view name) {
    static const RE2 separators("::|[/#$]+");
    std::string loose = to_lower(name);
    RE2::GlobalReplace(&loose, separators, ".");
    return loose;
}

bool ends_with_parts(std::string_view name, std::string_view end) {
    if (!name.ends_with(end)) return false;
    name.remove_suffix(end.size());
    return name.empty() || std::string_view(".:$").find(name.back()) != std::string_view::npos;
}

Match match(std::string_view name, std::string_view query, std::string_view loose_query) {
    if (name == query) return Match::exact;
    if (ends_with_parts(name, query)) return Match::last_parts;
    const std::string loose = loosen(name);
    if (ends_with_parts(loose, loose_query)) return Match::loose_last_parts;
    if (name.ends_with(query)) return Match::end;
    if (name.find(query) != std::string_view::npos) return Match::part;
    return loose.find(loose_query) != std::string::npos ? Match::loose_part : Match::none;
}

// The share of the query's pairs of letters that the name has too.
double likeness(std::string_view name, std::string_view query) {
    const auto pair_at = [](std::string_view text, size_t i) { return (text[i - 1] & 0x7f) << 7 | (text[i] & 0x7f); };
    std::bitset<1 << 14> pairs;
    for (size_t i = 1; i < name.size(); ++i) pairs.set(pair_at(name, i));
    size_t shared = 0;
    for (size_t i = 1; i < query.size(); ++i) shared += pairs[pair_at(query, i)];
    return query.size() < 2 ? 0 : static_cast<double>(shared) / static_cast<double>(query.size() - 1);
}

struct Candidate {
    double likeness = 0;
    const FlatRow* row = nullptr;
};

std::string list_best(std::vector<Candidate> candidates) {
    std::ranges::sort(candidates, [](const Candidate& x, const Candidate& y) {
        return std::tie(y.likeness, y.row->total, x.row->name) < std::tie(x.likeness, x.row->total, y.row->name);
    });
    candidates.resize(std::min(candidates.size(), most_suggestions));
    std::string list;
    for (const auto& [likeness, row] : candidates) {
        list += fmt::format("\n  {} ({} in total)", printable(row->name), row->total.samples);
    }
    return list;
}

[[noreturn]] void throw_unknown(std::span<const FlatRow> rows, std::string_view query, std::string_view loose_query) {
    std::vector<Candidate> similar;
    for (const FlatRow& row : rows) {
        const double score = likeness(loosen(row.name), loose_query);
        if (score >= 0.5) similar.push_back({score, &row});
    }
    throw Error(
        "no sample has a symbol like '{}'; {}", query,
        similar.empty() ? "`perfgap top FILE --limit 0` lists them all" : "the closest are:" + list_best(similar));
}

}  // namespace

const FlatRow& find_symbol(std::span<const FlatRow> rows, std::string_view query) {
    query = trim(query);
    if (query.empty()) throw UsageError("the symbol is empty; give a name such as HashMap.get");
    const std::string loose_query = loosen(query.substr(0, query.find('(', 1)));
    Match best = Match::none;
    std::vector<Candidate> found;
    for (const FlatRow& row : rows) {
        const Match quality = match(row.name, query, loose_query);
        if (quality == Match::none || quality > best) continue;
        if (quality < best) found.clear();
        best = quality;
        found.push_back({.row = &row});
    }
    if (found.empty()) throw_unknown(rows, query, loose_query);
    if (found.size() > 1) {
        throw Error("'{}' matches {} symbols; name one, such as:{}", query, found.size(), list_best(found));
    }
    return *found.front().row;
}

}  // namespace perfgap::profile
