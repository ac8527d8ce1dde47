#include "answers/heap/retention_view.h"
#include "base/units.h"
#include "heap/queries/holders.h"
#include "heap/queries/suspects.h"

namespace perfgap::answers {
namespace {

// The object whose path explains the suspect.
heap::ObjectId focus_of(const heap::Suspect& suspect) {
    return suspect.accumulation_point != heap::none ? suspect.accumulation_point : suspect.example;
}

std::string suspect_name(const RetentionView& view, const heap::Suspect& suspect) {
    if (suspect.group != heap::none) return view.name_of(heap::ClassAmount{suspect.group, {suspect.objects, 0}});
    return view.name_of(heap::TreeNode{.object = suspect.accumulation_point, .chain_length = suspect.objects});
}

// Empty if the path has no step that people know.
std::string holder_name(const RetentionView& view, const heap::RootPath& path) {
    using Kind = heap::Holder::Kind;
    const auto [kind, object, type, reference] = heap::known_holder(view.values, path);
    if (kind == Kind::unknown) return "";
    if (kind == Kind::global_variable) return "a global variable";
    if (kind == Kind::object) return view.values.label(object);
    if (kind == Kind::stack) return fmt::format("a {} in {}", reference.name, reference.frame);
    return fmt::format("{}{}.{}", kind == Kind::static_field ? "static " : "", view.graph.classes()[type].name,
                       reference.name);
}

std::string suspect_sentence(const RetentionView& view, const heap::Suspect& suspect, const heap::RootPath& path) {
    const bool is_group = suspect.group != heap::none;
    std::string sentence = fmt::format("{} {} {}", suspect_name(view, suspect), is_group ? "retain" : "retains",
                                       view.size_and_share(suspect.retained));
    if (!is_group && suspect.retained < view.graph.retained[suspect.accumulation_point])
        sentence += " besides the other suspects within it";
    if (const std::string site = is_group ? "" : view.graph.ruby_record(suspect.accumulation_point).site();
        !site.empty())
        sentence += ", allocated at " + site;
    const std::string holder = holder_name(view, path);
    if (!holder.empty() && suspect.accumulation_point != heap::none) sentence += ", held through " + holder;
    if (path.strength == heap::State::unknown) return sentence + "; no strong path from a known root leads there.";
    if (path.strength != heap::State::strong)
        sentence +=
            fmt::format(" by no more than a {} reference", heap::state_names[static_cast<size_t>(path.strength)]);
    return sentence + ".";
}

std::vector<report::Cell> suspect_row(const RetentionView& view, const heap::Suspect& suspect,
                                      const heap::RootPath& path, size_t number) {
    const bool is_group = suspect.group != heap::none;
    const heap::ObjectId subject = is_group ? suspect.example : suspect.accumulation_point;
    return {report::count(number),
            report::text(is_group              ? "group"
                         : suspect.objects > 1 ? "chain"
                                               : "object"),
            {view.graph.class_of(subject).name, suspect_name(view, suspect)},
            report::count(suspect.objects),
            report::bytes(suspect.retained),
            view.share(suspect.retained),
            object_address_cell(view.graph, suspect.accumulation_point),
            view.class_cell(suspect.accumulation_point),
            object_address_cell(view.graph, suspect.holder),
            report::text(holder_name(view, path)),
            reachability_cell(view.graph.states[subject])};
}

report::Table contents_table(const RetentionView& view, const std::vector<heap::Suspect>& suspects) {
    constexpr size_t classes_shown = 5;
    report::Table table{
        .key = "contents",
        .title = "What accumulates",
        .note = fmt::format("Up to {} classes for each suspect, by their own sizes.", classes_shown),
        .columns = {{"suspect", "Suspect"}, {"class", "Class"}, {"objects", "Objects"}, {"bytes", "Size"}},
        .default_limit = 0};
    for (size_t i = 0; i < suspects.size(); ++i) {
        report::Cell number = report::count(i + 1);
        for (const auto& [type, amount] :
             std::span(suspects[i].contents).first(std::min(classes_shown, suspects[i].contents.size()))) {
            table.rows.push_back({number, report::text(view.graph.classes()[type].name), report::count(amount.objects),
                                  report::bytes(amount.bytes)});
            number.shown = " ";
        }
    }
    return table;
}

}  // namespace

void add_leak_suspects(report::Document& document, const RetentionView& view, const HeapLeaksRequest& request) {
    using report::Audience;
    const std::vector<heap::Suspect> suspects = heap::find_suspects(
        view.graph,
        std::max(request.least_bytes, static_cast<uint64_t>(static_cast<double>(view.total) * request.least_share)));
    report::Table table{.key = "suspects",
                        .title = "Suspects",
                        .note = "One dump shows what is large, not what grows; `perfgap heap diff` compares two.",
                        .columns = {{"suspect", "Suspect"},
                                    {"kind", "", Audience::scripts},
                                    {"class", "What"},
                                    {"objects", "", Audience::scripts},
                                    {"retained", "Retained"},
                                    {"retained_pct", "Of heap"},
                                    {"address", "Accumulation point"},
                                    {"accumulation_class", "", Audience::scripts},
                                    {"dominator", "", Audience::scripts},
                                    {"held_through", "", Audience::scripts},
                                    {"state", "", Audience::scripts}}};
    std::vector<heap::RootPath> paths;
    paths.reserve(suspects.size());
    for (const heap::Suspect& suspect : suspects) {
        const heap::RootPath& path = paths.emplace_back(heap::shortest_path(view.graph, focus_of(suspect)));
        table.rows.push_back(suspect_row(view, suspect, path, paths.size()));
        document.headline.push_back(fmt::format("Suspect {}: {}", paths.size(), suspect_sentence(view, suspect, path)));
    }
    if (suspects.empty()) {
        document.headline.push_back(fmt::format(
            "No leak suspects: no object, and no class's objects together, retain both {} of this {} heap and {}.",
            format_percent(request.least_share), format_bytes(view.total), format_bytes(request.least_bytes)));
    }
    document.summary.push_back({"suspects", "", report::count(std::ssize(suspects))});
    document.tables.push_back(std::move(table));
    document.tables.push_back(contents_table(view, suspects));
    document.tables.push_back(view.path_table(paths, {"suspect", "Suspect"}));
}

report::Document heap_leaks(HeapDump& dump, const HeapLeaksRequest& request) {
    if (request.least_share < 0.01 || request.least_share > 1) throw UsageError("--threshold goes from 1% to 100%");
    const RetentionView view(dump, request);
    report::Document document = view.new_document("leaks");
    add_leak_suspects(document, view, request);
    return document;
}

}  // namespace perfgap::answers
