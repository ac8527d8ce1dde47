#include <fmt/core.h>

#include "answers/comparison/attribution.h"

namespace perfgap::answers {
namespace {

using report::FlameGraph;
using report::Waterfall;

Waterfall waterfall_of(const std::vector<profile::Part>& parts, size_t most_steps, const char* rest_name,
                       const AttributionView& view) {
    Waterfall waterfall{
        .unit = view.unit, .start_name = view.a_name, .end_name = view.b_name, .start = view.attribution.total_a};
    const auto add = [&](std::string name, const stats::Estimate& delta, bool significant) {
        const auto [low, high] = delta.interval(view.alpha);
        waterfall.steps.push_back({std::move(name), delta.value, low, high, significant});
    };
    double rest = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
        if (i < most_steps) {
            add(parts[i].name, parts[i].difference.delta, parts[i].difference.significant);
        } else {
            rest += parts[i].difference.delta.value;
        }
    }
    if (parts.size() > most_steps) add(rest_name, {.value = rest}, false);
    add(remainder_name, view.remainder(parts), false);
    return waterfall;
}

FlameGraph flame_graph_of(const AttributionView& view) {
    const profile::Costs& costs = view.costs;
    FlameGraph graph{.unit = view.unit, .differential = true, .a_name = view.a_name, .b_name = view.b_name};
    graph.names.emplace_back("all");
    for (size_t id = 1; id < costs.names.size(); ++id) graph.names.push_back(costs.names[static_cast<NameId>(id)]);
    for (size_t i = 0; i < costs.nodes.size(); ++i) {
        const profile::Costs::Node& node = costs.nodes[i];
        const auto kind = is_java(node.kind)                        ? FlameGraph::Kind::java
                          : node.kind == profile::FrameKind::ruby   ? FlameGraph::Kind::ruby
                          : node.kind == profile::FrameKind::kernel ? FlameGraph::Kind::kernel
                                                                    : FlameGraph::Kind::native;
        graph.nodes.push_back({node.caller, static_cast<uint32_t>(node.symbol), kind, view.attribution.tree[i].a,
                               view.attribution.tree[i].b});
    }
    return graph;
}

}  // namespace

std::vector<report::Figure> attribution_figures(const AttributionView& view) {
    const std::string subject =
        view.benchmark.empty() ? view.subject : fmt::format("{} [{}]", view.subject, view.benchmark);
    std::vector<report::Figure> figures;
    figures.push_back({subject + " by module", "", waterfall_of(view.attribution.modules, 8, "(other modules)", view)});
    const auto& symbols = view.attribution.symbols;
    size_t significant = 0;
    while (significant < std::min<size_t>(symbols.size(), 10) && symbols[significant].difference.significant)
        ++significant;
    if (significant > 0)
        figures.push_back({subject + " by symbol", "", waterfall_of(symbols, significant, "(other symbols)", view)});
    figures.push_back({subject + " by call stack", "Small differences here may be noise; the tables say which are not.",
                       flame_graph_of(view)});
    return figures;
}

}  // namespace perfgap::answers
