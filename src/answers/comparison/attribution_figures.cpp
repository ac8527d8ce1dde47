#include <fmt/core.h>

#include <cmath>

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
    const stats::Difference remainder = view.remainder(parts);
    add(remainder_name, remainder.delta, remainder.significant);
    return waterfall;
}

// What the measured change has beyond that of the profiles.
double change_outside_stacks(const AttributionView& view) {
    const double rest = view.total_change.value - (view.attribution.total_b - view.attribution.total_a);
    return view.total_is_measured && std::abs(rest) > 1e-6 * view.attribution.total_a ? rest : 0;
}

std::string flame_note(const AttributionView& view) {
    const char* note = "Small differences here may be noise; the tables say which are not.";
    const double rest = change_outside_stacks(view);
    if (rest == 0) return note;
    return fmt::format("{} The frame {} is no code: its {} bring the stacks to the measured {}.", note, remainder_name,
                       view.signed_amount(rest), view.signed_amount(view.total_change.value));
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
    if (const double rest = change_outside_stacks(view); rest != 0) {
        graph.nodes.push_back(
            {.name = static_cast<uint32_t>(graph.names.size()), .a = std::max(-rest, 0.0), .b = std::max(rest, 0.0)});
        graph.names.emplace_back(remainder_name);
    }
    return graph;
}

}  // namespace

std::vector<report::Figure> attribution_figures(const AttributionView& view) {
    const std::string subject =
        view.benchmark.empty() ? view.subject : fmt::format("{} [{}]", view.subject, view.benchmark);
    std::vector<report::Figure> figures;
    figures.push_back({subject + " by module", total_sentence(view),
                       waterfall_of(view.attribution.modules, 8, "(other modules)", view)});
    const auto& symbols = view.attribution.symbols;
    size_t significant = 0;
    while (significant < std::min<size_t>(symbols.size(), 10) && symbols[significant].difference.significant)
        ++significant;
    if (significant > 0)
        figures.push_back({subject + " by symbol", "", waterfall_of(symbols, significant, "(other symbols)", view)});
    figures.push_back({subject + " by call stack", flame_note(view), flame_graph_of(view)});
    return figures;
}

}  // namespace perfgap::answers
