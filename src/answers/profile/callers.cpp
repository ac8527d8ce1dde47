#include <fmt/core.h>

#include <algorithm>

#include "answers/profile/profile_view.h"
#include "base/error.h"
#include "profile/views/find_symbol.h"
#include "profile/views/neighbours.h"

namespace perfgap::answers {
namespace {

report::Table neighbour_table(const ProfileView& view, const std::string& key, const std::string& title,
                              const std::vector<profile::Neighbour>& neighbours, const profile::FlatRow& symbol) {
    report::Table table{.key = key, .title = title, .columns = {{"name", "Name"}}};
    const TallyColumns columns{"samples", "Share"};
    view.add_columns(table, columns);
    int64_t sum = 0;
    for (const profile::Neighbour& neighbour : neighbours) {
        view.add_cells(table.rows.emplace_back(1, report::text(neighbour.name)), columns, neighbour.tally,
                       symbol.total);
        sum += neighbour.tally.samples;
    }
    if (sum > symbol.total.samples)
        table.note = "Under recursion a stack holds several of these calls, so the shares exceed 100%.";
    return table;
}

}  // namespace

report::Document callers(const ProfileRequest& request, const std::string& wanted) {
    const ProfileView view(request);
    const auto rows = view.rows(profile::Grouping::symbol);
    const profile::FlatRow& symbol = profile::find_symbol(rows, wanted);
    const auto id = view.profile().names.find(symbol.name);
    const auto neighbours = id ? profile::neighbours_of(view.profile(), view.samples(), *id) : profile::Neighbours{};

    report::Document document = view.new_document("callers");
    document.headline = {
        fmt::format("{} is on the stack in {} of {}.", symbol.name, view.describe_share(symbol.total),
                    view.describe_whole()),
        fmt::format("Its own code {} {}. The shares below are of the samples that have it on the stack.",
                    view.event() == profile::events::cpu ? "ran in" : "accounts for",
                    view.describe_share(symbol.self))};
    document.summary.insert(document.summary.end(), {{"symbol", "", report::text(symbol.name)},
                                                     {"self", "", report::count(symbol.self.samples)},
                                                     {"total", "", report::count(symbol.total.samples)}});
    document.tables = {neighbour_table(view, "callers", "Called by", neighbours.callers, symbol),
                       neighbour_table(view, "callees", "Calls", neighbours.callees, symbol)};
    return document;
}

}  // namespace perfgap::answers
