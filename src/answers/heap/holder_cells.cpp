#include "answers/heap/holder_cells.h"

#include "base/units.h"

namespace perfgap::answers {

report::Cell holder_cell(const heap::Holder& holder) { return {holder.name(), holder.title()}; }

report::Cell holder_kind_cell(const heap::Holder& holder) {
    return report::text(std::string(heap::Holder::kind_names[static_cast<size_t>(holder.kind)]));
}

std::string capitalized_title(const heap::Holder& holder) {
    std::string title = holder.title();
    if (title.starts_with("a ")) title[0] = 'A';
    if (holder.kind == heap::Holder::Kind::stopped_loaders) title[0] = 'S';
    return title;
}

std::string short_path(const std::vector<heap::Holder>& path) {
    if (path.empty()) return "";
    if (path.size() == 1) return path.front().title();
    return fmt::format("{} > {}{}", path.front().title(), path.size() > 2 ? "... > " : "", path.back().title());
}

report::Cell holder_path_cell(const std::vector<heap::Holder>& path) {
    std::string whole;
    for (const heap::Holder& step : path) whole += (whole.empty() ? "" : " > ") + step.title();
    return path.empty() ? report::Cell{} : report::Cell{whole, short_path(path)};
}

std::string outside_owners(heap::OutsideKind kind, uint64_t objects) {
    constexpr std::array nouns{"direct buffer", "mapped buffer", "memory segment", "open zlib stream"};
    return number_of(objects, nouns[static_cast<size_t>(kind)]);
}

std::string outside_size(heap::OutsideKind kind, uint64_t bytes) {
    return (kind == heap::OutsideKind::zlib ? "about " : "") + format_bytes(bytes);
}

void add_outside_memory(report::Document& document, const heap::Graph& graph,
                        const std::vector<heap::OutsideHolding>& holdings) {
    using report::Audience;
    report::Table table{.key = "outside",
                        .title = "Memory outside the heap that its objects own",
                        .columns = {{"kind", "Kind"},
                                    {"holder", "Holder"},
                                    {"objects", "Owners"},
                                    {"bytes", "Size"},
                                    {"example", "Example"},
                                    {"under", "", Audience::scripts}},
                        .default_limit = 5};
    uint64_t total = 0;
    for (const heap::OutsideHolding& holding : holdings) {
        total += holding.amount.bytes;
        table.rows.push_back(
            {report::text(std::string(heap::outside_kind_names[static_cast<size_t>(holding.kind)])),
             holder_cell(holding.holder),
             report::count(holding.amount.objects),
             {static_cast<int64_t>(holding.amount.bytes), outside_size(holding.kind, holding.amount.bytes)},
             object_address_cell(graph, holding.example),
             holder_path_cell(holding.under)});
    }
    // Every JVM has a few buffers, and an Inflater for each jar.
    constexpr uint64_t worth_showing = 1 << 20;
    table.detail = total < worth_showing;
    document.summary.push_back({"outside_bytes", table.detail ? "" : "Outside the heap", report::bytes(total)});
    document.tables.push_back(std::move(table));
}

}  // namespace perfgap::answers
