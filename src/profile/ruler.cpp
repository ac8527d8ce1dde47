#include "profile/ruler.h"

#include <algorithm>

namespace perfgap::profile {

Ruler make_ruler(const Costs& costs, const RulerOptions& options) {
    // A compiler with a backlog works for as long as the program runs, so its hundreds of functions all grow with a
    // regression. As a ruler they would scale it away.
    const std::optional<NameId> compiler = costs.names.find(modules::compiler);
    const stats::CostMatrix marks = gather(costs.launches, costs.names.size(), [&](const Costs::Entry& entry) {
        return entry.module == compiler ? no_row : index_of(costs.nodes[entry.node].symbol);
    });
    std::vector<double> sample_costs(costs.launches.size());
    std::ranges::transform(costs.launches, sample_costs.begin(), &Costs::Launch::sample_cost);
    Ruler ruler{.plain = stats::plain_design(marks, options.launches_a, std::move(sample_costs))};
    ruler.ruled = ruler.plain;
    ruler.is_used = options.use_ruler && stats::calibrate(marks, ruler.ruled);

    stats::Design recorded = ruler.plain;
    if (!options.as_recorded.empty()) recorded.scale = options.as_recorded;
    if (ruler.is_used && stats::ruler_is_misled(marks, recorded, ruler.ruled))
        ruler = {recorded, recorded, false, !options.as_recorded.empty()};

    if (!options.true_total_a) return ruler;
    const stats::CostMatrix total = gather(costs.launches, 1, [](const Costs::Entry&) { return size_t{0}; });
    for (stats::Design* design : {&ruler.plain, &ruler.ruled}) {
        const double sampled = stats::test_part(total[0], *design).a;
        const double seen = std::clamp(sampled, *options.true_total_a - options.unseen_a, *options.true_total_a);
        for (double& scale : design->scale) scale *= sampled > 0 ? seen / sampled : 1;
    }
    return ruler;
}

}  // namespace perfgap::profile
