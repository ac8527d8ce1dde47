#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>

#include "base/large_vectors.h"
#include "base/parallel.h"
#include "base/text.h"
#include "report/json_writer.h"
#include "report/page.h"

namespace perfgap::report {
namespace {

int64_t whole(size_t value) { return static_cast<int64_t>(value); }

void write_text(JsonWriter& json, std::string_view key, std::string_view text) {
    json.key(key).string(printable(text));
}

void write_numbers(JsonWriter& json, std::string_view key, const std::vector<double>& values) {
    json.key(key).array(values, [&](double value) { json.value(value); });
}

void write_cell(JsonWriter& json, const Cell& cell) {
    const std::string shown = printable(shown_text(cell));
    const bool is_number = std::holds_alternative<int64_t>(cell.value) || std::holds_alternative<double>(cell.value);
    if (!is_number && cell.tone == Tone::plain) {
        json.string(shown);
        return;
    }
    json.open('[').string(shown).value(is_number ? cell.value : Value{});
    if (cell.tone != Tone::plain) json.string(css_class(cell.tone));
    json.close(']');
}

// The rows at which the first column's value changes.
void write_groups(JsonWriter& json, const TableView& view) {
    const auto& rows = view.table->rows;
    json.key("groups").open('[');
    for (size_t row = 0; row < view.row_count; ++row) {
        if (row == 0 || rows[row].front().value != rows[row - 1].front().value) json.value(whole(row));
    }
    json.close(']');
}

void write_table(JsonWriter& json, TableView view, Links links) {
    const Table& table = *view.table;
    json.open('{').key("key").string(table.key).key("detail").value(table.detail);
    write_text(json, "title", title_of(table));
    write_text(json, "note", table.note);
    json.key("firstRows").value(whole(table.default_limit)).key("rowsLeftOut").value(whole(view.rows_left_out));
    json.key("rowsSkipped").value(whole(table.rows_skipped)).key("sortable").value(table.sorting != Sorting::none);
    if (table.sorting == Sorting::within_groups) write_groups(json, view);
    for (size_t i = 0; links == Links::with && i < table.columns.size(); ++i) {
        if (table.columns[i].audience == Audience::scripts) view.columns.push_back(i);
    }
    json.key("columns").open('[');
    for (size_t i = 0; i < view.columns.size(); ++i) {
        write_text(json.open('{'), "title", title_of(view.column(i)));
        json.key("key").string(view.column(i).key).key("hidden").value(view.column(i).audience == Audience::scripts);
        json.key("numeric").value(view.is_numeric(i)).close('}');
    }
    json.close(']').key("rows").open('[');
    for (size_t row = 0; row < view.row_count; ++row) {
        json.open('[');
        for (size_t i = 0; i < view.columns.size(); ++i)
            (links == Links::with ? write_linked_cell : write_cell)(json, view.cell(row, i));
        json.close(']');
    }
    json.close(']').close('}');
}

void write_type(JsonWriter& json, std::string_view type, Unit unit) {
    constexpr std::string_view units[] = {"number", "seconds", "bytes", "samples", "percent"};
    json.key("type").string(type).key("unit").string(units[static_cast<size_t>(unit)]);
}

void write_figure(JsonWriter& json, const RunPlot& plot) {
    write_type(json, "runs", plot.unit);
    json.key("groups").array(plot.groups, [&](const RunPlot::Group& group) {
        write_text(json.open('{'), "name", group.name);
        write_numbers(json, "runs", group.runs);
        json.key("mean").value(group.mean).key("low").value(group.low).key("high").value(group.high).close('}');
    });
}

void write_figure(JsonWriter& json, const Curves& curves) {
    write_type(json, "curves", curves.unit);
    json.key("lines").array(curves.lines, [&](const Curves::Line& line) {
        write_text(json.open('{'), "group", line.group);
        write_numbers(json, "seconds", line.seconds);
        write_numbers(json, "values", line.values);
        json.close('}');
    });
}

void write_figure(JsonWriter& json, const Waterfall& waterfall) {
    write_type(json, "waterfall", waterfall.unit);
    write_text(json, "startName", waterfall.start_name);
    write_text(json, "endName", waterfall.end_name);
    json.key("start").value(waterfall.start).key("steps").array(waterfall.steps, [&](const Waterfall::Step& step) {
        write_text(json.open('{'), "name", step.name);
        json.key("delta").value(step.delta).key("low").value(step.low).key("high").value(step.high);
        json.key("significant").value(step.significant).close('}');
    });
}

// Five bits to a character, lowest first; the sixth bit says that more follow.
class PackedNumbers {
public:
    // Room that is never written takes no memory.
    explicit PackedNumbers(size_t most_numbers) : start_(new char[most_numbers * longest]) {
        prefer_huge_pages(start_.get(), most_numbers * longest);
    }

    void add(uint64_t value) {
        constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
        char* at = end_;
        for (; value >> 20 != 0; value /= 32) *at++ = alphabet[32 + value % 32];
        // The lengths follow no pattern, so the usual ones are written without a branch.
        size_t length = 1;
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i, value /= 32) {
            const size_t more = value >= 32 ? 1 : 0;
            at[i] = alphabet[32 * more + value % 32];
            length += more;
        }
        end_ = at + length;
    }
    std::string_view text() const { return {start_.get(), end_}; }

private:
    static constexpr size_t longest = 13;

    std::unique_ptr<char[]> start_;
    char* end_ = start_.get();
};

bool is_drawable(double cost) { return std::isfinite(cost) && cost > 0; }

// Costs are stored as multiples of this: exactly if they are whole numbers or multiples of the least, as samples at
// one interval are, or else to a trillionth of their sum.
double quantum_of(const FlameGraph& graph) {
    const auto each_cost = [&](const auto& visit) {
        const auto offer = [&](double cost) {
            if (is_drawable(cost)) visit(cost);
        };
        for (const auto& entry : graph.timeline.costs) offer(entry.cost);
        if (!graph.timeline.costs.empty()) return;
        for (const FlameGraph::Node& node : graph.nodes) {
            offer(node.a);
            offer(node.b);
        }
    };
    double sum = 0, least = std::numeric_limits<double>::infinity();
    bool all_whole = true;
    each_cost([&](double cost) {
        sum += cost;
        least = std::min(least, cost);
        all_whole = all_whole && cost == std::floor(cost);
    });
    if (all_whole && sum < 0x1p53) return 1;
    bool all_multiples = least > sum * 0x1p-40;
    each_cost([&](double cost) {
        all_multiples = all_multiples && std::abs(cost - least * std::rint(cost / least)) < cost * 1e-9;
    });
    return all_multiples ? least : sum * 0x1p-40;
}

// No cost rounds to zero, which would mark its frame as new or vanished.
uint64_t quanta(double cost, double quantum) {
    return is_drawable(cost) ? std::max(1LL, std::llround(cost / quantum)) : 0;
}

// A cost of 0 repeats the one before, since most are of one sample.
PackedNumbers pack_costs(const FlameGraph::Timeline& timeline, double quantum) {
    PackedNumbers packed(3 * timeline.costs.size());
    uint32_t last_node = 0;
    uint64_t last_amount = 0;
    for (const auto& [node, thread, slice, cost] : timeline.costs) {
        if (!is_drawable(cost)) continue;
        const uint64_t amount = quanta(cost, quantum);
        packed.add(node - std::exchange(last_node, node));
        packed.add(uint64_t{slice} * timeline.threads.size() + thread);
        packed.add(amount == std::exchange(last_amount, amount) ? 0 : amount);
    }
    return packed;
}

void write_timeline(JsonWriter& json, const FlameGraph::Timeline& timeline, std::string_view costs) {
    write_numbers(json.key("timeline").open('{'), "edges", timeline.edges);
    json.key("threads").array(timeline.threads, [&](const FlameGraph::Timeline::Thread& thread) {
        json.open('[').string(printable(thread.name)).value(thread.id).close(']');
    });
    write_text(json, "command", timeline.command);
    write_text(json, "threadPattern", timeline.thread_pattern);
    json.key("endsEarly").value(timeline.ends_early).key("symbolTable").string(timeline.symbol_table);
    json.key("count").value(
        whole(std::ranges::count_if(timeline.costs, is_drawable, &FlameGraph::Timeline::Cost::cost)));
    json.key("costs").plain_string(costs).close('}');
}

// A timeline has the costs already.
PackedNumbers pack_nodes(const FlameGraph& graph, double quantum) {
    PackedNumbers packed(4 * graph.nodes.size());
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
        const FlameGraph::Node& node = graph.nodes[i];
        packed.add(i - node.parent);
        packed.add(uint64_t{node.name} * 8 + static_cast<uint64_t>(node.kind));
        if (graph.timeline.costs.empty()) packed.add(quanta(node.a, quantum));
        if (graph.differential) packed.add(quanta(node.b, quantum));
    }
    return packed;
}

// Most of a large page, which is made ready while the tables are written.
struct PackedFlame {
    explicit PackedFlame(const FlameGraph& its_graph)
        : graph(its_graph),
          quantum(quantum_of(graph)),
          nodes(pack_nodes(graph, quantum)),
          costs(pack_costs(graph.timeline, quantum)) {}

    const FlameGraph& graph;
    double quantum;
    PackedNumbers nodes, costs;
};

void write_figure(JsonWriter& json, const PackedFlame& packed) {
    const FlameGraph& graph = packed.graph;
    write_type(json, "flame", graph.unit);
    write_text(json, "aName", graph.a_name.empty() ? "A" : graph.a_name);
    write_text(json, "bName", graph.b_name.empty() ? "B" : graph.b_name);
    json.key("differential").value(graph.differential);
    json.key("names").array(graph.names, [&](const std::string& name) { json.string(printable(name)); });
    json.make_room(packed.nodes.text().size() + packed.costs.text().size());
    json.key("nodeCount").value(whole(graph.nodes.size())).key("quantum").value(packed.quantum);
    json.key("nodes").plain_string(packed.nodes.text());
    if (!graph.timeline.costs.empty()) write_timeline(json, graph.timeline, packed.costs.text());
}

void write_figure(JsonWriter& json, const Treemap& map) {
    write_type(json, "treemap", map.unit);
    json.key("nodes").array(map.nodes, [&](const Treemap::Node& node) {
        json.open('[').value(whole(node.parent)).string(printable(node.name)).string(printable(node.field));
        json.value(node.total).string(node.object == 0 ? "" : fmt::format("0x{:x}", node.object)).close(']');
    });
}

void write_figure(JsonWriter& json, const Trends& trends) {
    write_type(json, "trends", trends.unit);
    write_text(json, "xName", trends.x_name);
    json.key("lines").array(trends.lines, [&](const Trends::Line& line) {
        write_text(json.open('{'), "group", line.group);
        json.key("dashed").value(line.dashed).key("points").array(line.points, [&](const Trends::Point& point) {
            json.open('{').key("x").value(point.x).key("value").value(point.value);
            json.key("low").value(point.low).key("high").value(point.high).close('}');
        });
        json.close('}');
    });
}

void write_figure(JsonWriter& json, const HeatMap& map) {
    write_type(json, "heatmap", Unit::samples);
    json.key("cellBytes").value(whole(map.cell_bytes));
    json.key("kinds").array(map.kinds, [&](const std::string& kind) { json.string(printable(kind)); });
    json.key("rows").array(map.rows, [&](const HeatMap::Row& row) {
        json.open('{').key("address").string(fmt::format("0x{:x}", row.address)).key("sampled").open('[');
        std::string kinds;
        for (const auto& [kind, samples, hottest] : row.cells) {
            if (samples > 0)
                json.open('[').value(whole(kinds.size())).value(samples).string(printable(hottest)).close(']');
            kinds += static_cast<char>('0' + kind);
        }
        json.close(']').key("kinds").string(kinds).close('}');
    });
}

// In thousandths of a lane's height.
void write_figure(JsonWriter& json, const Lanes& lanes) {
    constexpr std::string_view roles[] = {"thread", "others", "pauses", "memory"};
    json.key("type").string("lanes").key("from").value(lanes.from).key("to").value(lanes.to);
    json.key("lanes").array(lanes.lanes, [&](const Lanes::Lane& lane) {
        write_text(json.open('{'), "name", lane.name);
        write_type(json, roles[static_cast<size_t>(lane.role)], lane.unit);
        json.key("full").value(lane.full).key("threads").value(whole(lane.threads));
        json.key("series").array(lane.series, [&](const Lanes::Series& series) {
            write_text(json.open('{'), "name", series.name);
            json.key("heights").array(series.values,
                                      [&](double value) { json.value(whole(quanta(value, lane.full / 1000))); });
            json.close('}');
        });
        json.close('}');
    });
}

}  // namespace

void write_linked_cell(JsonWriter& json, const Cell& cell) {
    json.open('[').string(printable(shown_text(cell))).value(cell.value).string(css_class(cell.tone));
    if (cell.object != 0) json.string(fmt::format("0x{:x}", cell.object));
    json.close(']');
}

void write_tables_and_figures(JsonWriter& json, const TableViews& tables, const std::vector<Figure>& figures,
                              Links links) {
    std::vector<std::optional<PackedFlame>> flames(figures.size());
    parallel_for(1 + figures.size(), [&](size_t part) {
        if (part == 0) {
            json.key("tables").array(tables, [&](const TableView& view) { write_table(json, view, links); });
        } else if (const auto* graph = std::get_if<FlameGraph>(&figures[part - 1].data)) {
            flames[part - 1].emplace(*graph);
        }
    });
    json.key("figures").array(figures, [&](const Figure& figure) {
        write_text(json.open('{'), "title", figure.title);
        write_text(json, "note", figure.note);
        if (figure.leads) json.key("leads").value(true);
        const auto write = [&]<typename Data>(const Data& data) {
            if constexpr (std::is_same_v<Data, FlameGraph>) {
                write_figure(json, flames[&figure - figures.data()].value());
            } else {
                write_figure(json, data);
            }
        };
        std::visit(write, figure.data);
        json.close('}');
    });
}

}  // namespace perfgap::report
