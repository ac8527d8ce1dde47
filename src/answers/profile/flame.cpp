#include <fmt/core.h>

#include "answers/profile/memory_view.h"
#include "base/parallel.h"

namespace perfgap::answers {

report::Document flame(const ProfileRequest& request) {
    const ProfileView view(request);
    report::Document document = view.new_document("flame");
    document.headline = {fmt::format("Flame graph of {}.", view.describe_whole())};
    if (request.presentation.is_explored) {
        document.figures.push_back(view.flame_graph(""));
        return document;
    }
    constexpr auto by_symbol = profile::Grouping::symbol;
    parallel_for(2, [&](size_t part) {
        if (part == 0) return document.figures.push_back(view.flame_graph("rows"));
        document.tables = {view.is_of_memory() ? memory_table(view, by_symbol, "symbol")
                                               : view.flat_table(view.rows(by_symbol), "symbol", true)};
    });
    document.tables.back().detail = true;
    return document;
}

}  // namespace perfgap::answers
