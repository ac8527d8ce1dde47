#include <algorithm>

#include <fmt/core.h>

#include "answers/profile/hardware_summary.h"
#include "answers/profile/memory_view.h"

namespace perfgap::answers {

report::Document top(const TopRequest& request) {
    using profile::Grouping;
    const ProfileView view(request, request.by == Grouping::line ? profile::Lines::wanted : profile::Lines::not_needed);
    const std::string group(
        std::ranges::find(grouping_names, request.by, [](const auto& named) { return named.second; })->first);
    const bool has_objects = profile::has_class(view.event()) || view.in_bytes();
    const Grouping grouping = has_objects && request.by == Grouping::type ? Grouping::object_type : request.by;
    report::Document document = view.new_document("top");
    if (view.is_of_memory()) {
        add_memory_totals(view, document);
        if (grouping == Grouping::symbol) name_own_allocator(view, document);
        document.tables.push_back(memory_table(view, grouping, group));
    } else {
        const auto rows = view.rows(grouping);
        document.headline = {rows.empty() ? "No samples."
                                          : fmt::format("{} of {} fell in {}.", view.describe_share(rows.front().self),
                                                        view.describe_whole(), rows.front().name)};
        document.tables.push_back(view.flat_table(rows, group, groups_frames(grouping)));
    }
    add_hardware_summary(view.profile(), view.z(), document);
    if (request.presentation.with_page)
        document.figures.push_back(view.flame_graph(grouping == Grouping::symbol ? "rows" : ""));
    return document;
}

}  // namespace perfgap::answers
