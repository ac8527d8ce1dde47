#include <ctime>
#include <set>

#include "answers/heap/holder_cells.h"
#include "answers/heap/retention_view.h"
#include "base/units.h"
#include "heap/queries/instances.h"

namespace perfgap::answers {
namespace {

report::Cell dump_time_cell(int64_t milliseconds) {
    const time_t seconds = milliseconds / 1000;
    tm parts{};
    std::array<char, 64> text{};
    if (milliseconds <= 0 || gmtime_r(&seconds, &parts) == nullptr) return {};
    return report::text({text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)});
}

void add_amount_facts(report::Document& document, const std::string& prefix, const std::string& title,
                      heap::ObjectTotal amount) {
    document.summary.push_back({prefix + "objects", "", report::count(amount.objects)});
    document.summary.push_back({prefix + "bytes", "", report::bytes(amount.bytes)});
    document.summary.push_back(
        {"", title,
         report::text(fmt::format("{} in {}", format_bytes(amount.bytes), number_of(amount.objects, "object")))});
}

void add_jvm_facts(report::Document& document, const heap::Description& description) {
    const heap::ObjectLayout& layout = description.layout;
    std::set<uint64_t> loaders;
    for (const heap::Class& type : description.classes) loaders.insert(type.loader);
    const std::string layout_text =
        fmt::format("{}-byte headers, {}-byte references, {}-byte alignment{}", layout.header_bytes,
                    layout.reference_bytes, layout.alignment, layout.confirmed ? "" : " (assumed)");
    document.summary.insert(document.summary.end(), {{"loaders", "Class loaders", report::count(loaders.size())},
                                                     {"threads", "Threads", report::count(description.threads.size())},
                                                     {"taken_at", description.taken_at_ms > 0 ? "Taken" : "",
                                                      dump_time_cell(description.taken_at_ms)},
                                                     {"", "Layout", report::text(layout_text)},
                                                     {"header_bytes", "", report::count(layout.header_bytes)},
                                                     {"reference_bytes", "", report::count(layout.reference_bytes)},
                                                     {"alignment", "", report::count(layout.alignment)}});
    if (description.core)
        document.summary.push_back({"undecoded_bytes", "Not decoded", report::bytes(description.undecoded_bytes)});
}

void add_dump_facts(report::Document& document, const heap::Graph& graph) {
    const heap::Description& description = graph.description();
    document.summary.insert(document.summary.end(), {{"classes", "Classes", report::count(description.classes.size())},
                                                     {"roots", "GC roots", report::count(description.roots.size())},
                                                     {"format", "Format", report::text(description.format)},
                                                     {"dangling_references", "",
                                                      report::count(graph.facts.irregularities.dangling_references)}});
    if (description.kind().is_jvm) return add_jvm_facts(document, description);
    document.summary.insert(
        document.summary.end(),
        {{"traced_objects", "With allocation site", report::count(description.traced_objects)},
         {"empty_slots", description.empty_slots > 0 ? "Empty slots" : "", report::count(description.empty_slots)}});
}

}  // namespace

report::Document heap_summary(HeapDump& dump, const HeapRequest& /*request*/) {
    using heap::State;
    const heap::Graph& graph = dump.graph();
    const heap::ClassTotals totals = heap::totals_of(graph, heap::all_classes(graph.classes()));
    const auto in_state = [&](State state) { return totals.by_state[static_cast<size_t>(state)]; };
    const heap::ObjectTotal all = heap::total_of(totals), live = totals.live(), unknown = in_state(State::unknown);
    const heap::ObjectTotal strong = in_state(State::strong);
    const bool has_all_roots = graph.description().has_all_roots;

    report::Document document = heap_document("heap summary", graph.description());
    document.headline = {fmt::format("{} in {}, of which {}{} are live.", format_bytes(all.bytes),
                                     number_of(all.objects, "object"), unknown.objects > 0 ? "at least " : "",
                                     format_bytes(live.bytes))};
    if (graph.description().kind().is_jvm) RetentionView(dump, {}).add_cause_of_dump(document);
    if (heap::lacks_dead_objects(graph))
        document.headline.push_back(fmt::format("Note: {}.", without_dead_objects(graph.description())));
    add_amount_facts(document, "", "", all);
    add_amount_facts(document, "live_", "Live", live);
    add_amount_facts(document, "weakly_reachable_",
                     has_all_roots && graph.description().kind().is_jvm ? "Of these, not strongly" : "",
                     {live.objects - strong.objects, live.bytes - strong.bytes});
    add_amount_facts(document, "unreachable_", has_all_roots ? "Unreachable" : "", in_state(State::unreachable));
    add_amount_facts(document, "unknown_", unknown.objects > 0 ? "Unknown" : "", unknown);
    add_dump_facts(document, graph);
    document.tables.push_back(states_table(totals));
    if (graph.description().has_values) {
        add_outside_memory(document, graph,
                           *graph.memo->get("", [&] { return heap::find_outside_memory(dump.holders()); }));
    }
    return document;
}

}  // namespace perfgap::answers
