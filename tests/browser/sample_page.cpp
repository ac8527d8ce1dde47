// Writes pages with known content for the browser tests in web/tests: `sample_page comparison|huge|sparse FILE`.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "base/file.h"
#include "base/text.h"
#include "report/render.h"

namespace {

using namespace perfgap;
using namespace perfgap::report;

const std::string markup = "</script><img src=x onerror=alert(1)><!--";

void add_stack(FlameGraph& graph, std::string_view stack, double a, double b) {
    uint32_t node = 0;
    for (const std::string_view name : split(stack, ';')) {
        const auto known = std::ranges::find_if(graph.nodes.begin() + 1, graph.nodes.end(), [&](const auto& other) {
            return other.parent == node && graph.names[other.name] == name;
        });
        const uint32_t parent = std::exchange(node, known - graph.nodes.begin());
        if (known != graph.nodes.end()) continue;
        const auto index = static_cast<uint32_t>(std::ranges::find(graph.names, name) - graph.names.begin());
        if (index == graph.names.size()) graph.names.emplace_back(name);
        graph.nodes.push_back({parent, index, FlameGraph::Kind::java});
    }
    graph.nodes[node].a = a * 1e-6;
    graph.nodes[node].b = b * 1e-6;
}

// A costs 400 us and B 420 us.
FlameGraph shop_flame() {
    FlameGraph graph{.unit = Unit::seconds, .differential = true, .names = {""}, .nodes = {{}}};
    add_stack(graph, "shop.Server.run;shop.Cart.total;java.util.HashMap.get", 100, 120);
    add_stack(graph, "shop.Server.run;shop.Cart.total;shop.Tax.added", 0, 40);
    add_stack(graph, "shop.Server.run;shop.Page.render;java.util.HashMap.get", 100, 90);
    add_stack(graph, "shop.Server.run;shop.Page.render;shop.Cache.removed", 30, 0);
    add_stack(graph, "shop.Server.run;shop.Json.write;shop.Json.write", 120, 120);
    add_stack(graph, markup, 50, 50);
    return graph;
}

Figure run_plot(const std::string& title, Unit unit, double mean, const std::string& second_name) {
    std::mt19937 random(title.size());
    std::normal_distribution<double> noise(1, 0.012);
    RunPlot plot{unit,
                 {{"A", {}, mean, mean * 0.99, mean * 1.01}, {second_name, {}, mean * 1.04, mean * 1.03, mean * 1.05}}};
    for (RunPlot::Group& group : plot.groups) {
        for (int run = 0; run < 8; ++run) group.runs.push_back(group.mean * noise(random));
    }
    return {title, "", plot};
}

Curves warm_up() {
    Curves curves;
    for (int launch = 0; launch < 6; ++launch) {
        Curves::Line& line = curves.lines.emplace_back(Curves::Line{launch % 2 == 0 ? "A" : markup});
        for (int second = 1; second <= 20; ++second) {
            line.seconds.push_back(second);
            line.values.push_back((12000 - 300 * launch) * (1 - std::exp(-second / 3.0)));
        }
    }
    return curves;
}

Table numbered_table(const std::string& key, int rows) {
    Table table{key, "Table of " + key, "", {{"name", "Name"}, {"cost", "Cost"}, {"verdict", "Verdict"}}};
    for (int row = 1; row <= rows; ++row) {
        table.rows.push_back({text(fmt::format("com.example.shop.Service{}.handle", row)), seconds(row * 1e-4),
                              row == 1 ? text("worse", Tone::bad) : text("same", Tone::muted)});
    }
    return table;
}

Document comparison() {
    const Waterfall waterfall{Unit::seconds,
                              "A",
                              "B",
                              400e-6,
                              {{"compiled code", 14e-6, 11e-6, 17e-6, true},
                               {markup, 9e-6, 7e-6, 11e-6, true},
                               {"GC", -4e-6, -5e-6, -3e-6, true},
                               {"remainder", 1e-6, -2e-6, 4e-6, false}}};
    return {
        .title = "perfgap compare " + markup,
        .sides = {{"", "A", text("java -jar old.jar")}, {"", "B", text(markup)}},
        .headline = {"B is 4.1% slower (3.2 to 5.0).", "Most of that is in " + markup},
        .findings = {{"95%",
                      "+19 us",
                      "shop.Cart.total",
                      {markup},
                      Tone::bad,
                      {"+ " + markup},
                      "shop.Cart.total",
                      {7, 8, {"int total() {", markup}}},
                     {.share = "5%", .title = markup, .symbol = "\"" + markup}},
        .summary = {{"runs", "Runs", count(16)}, {"b", markup, text(markup)}},
        .tables = {numbered_table("metrics", 3),
                   numbered_table("symbols", 45),
                   {"flags", markup, markup, {{"name", markup}}, {{text(markup)}}, 0, 20, true}},
        .figures = {run_plot("Wall time", Unit::seconds, 1.2, "B"),
                    run_plot("Peak RSS", Unit::bytes, 3e8, markup),
                    run_plot("Throughput", Unit::number, 11800, "B"),
                    {"Warm-up", "Requests per second.", warm_up()},
                    {"CPU per request", markup, waterfall},
                    {"Where the time moved", "", shop_flame()}},
        .warnings = {"A run never settled: " + markup},
    };
}

// A stack 2,000 deep, with 249 leaves at each level. Its last frame costs as much as all the leaves.
Document huge() {
    FlameGraph graph{.names = {"", "recurse", "bottom"}, .nodes = {{}}};
    for (int leaf = 0; leaf < 249; ++leaf) graph.names.push_back(fmt::format("work{}", leaf));
    uint32_t spine = 0;
    for (int depth = 0; depth < 2000; ++depth) {
        graph.nodes.push_back({spine, 1, FlameGraph::Kind::java});
        spine = graph.nodes.size() - 1;
        for (uint32_t leaf = 0; leaf < 249; ++leaf)
            graph.nodes.push_back({spine, 3 + leaf, FlameGraph::Kind::native, 1});
    }
    graph.nodes.push_back({spine, 2, FlameGraph::Kind::kernel, 2000 * 249});
    return {.figures = {{"Huge", "", graph}}};
}

// What is left of each figure when there are too few runs.
Document sparse() {
    const double none = std::nan("");
    return {
        .figures = {{"One run", "", RunPlot{Unit::seconds, {{"A", {2}, 2, none, none}, {"B", {}, none, none, none}}}},
                    {"Zeros", "", RunPlot{Unit::bytes, {{"A", {0, 0}}}}},
                    {"No runs", "", RunPlot{}},
                    {"Gaps", "", Curves{Unit::number, {{"A", {1, 2, 3}, {5, none}}}}},
                    {"No lines", "", Curves{}},
                    {"No interval", "", Waterfall{Unit::seconds, "A", "B", 1, {{"GC", 0, none, none}}}},
                    {"No samples", "", FlameGraph{.differential = true}}}};
}

}  // namespace

int main(int argc, char** argv) try {
    const std::string_view name = argc == 3 ? argv[1] : "";
    if (name != "comparison" && name != "huge" && name != "sparse") throw std::invalid_argument("no such page");
    write_file(argv[2],
               render(name == "comparison" ? comparison() : (name == "huge" ? huge() : sparse()), Format::html, {}));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "sample_page: %s\n", error.what());
    return 1;
}
