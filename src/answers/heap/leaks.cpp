#include "answers/heap/holder_cells.h"
#include "answers/heap/retention_view.h"
#include "base/units.h"
#include "heap/queries/leak_suspects.h"

namespace perfgap::answers {
namespace {

using SuspectKind = heap::LeakSuspect::Kind;

std::string entries_text(uint64_t entries) {
    return fmt::format("{} {}", format_number(entries), entries == 1 ? "entry" : "entries");
}

std::string with_article(const std::string& name) {
    return (name.find_first_of("aeioAEIO") == 0 ? "an " : "a ") + name;
}

// By its objects alone.
std::string suspect_objects(const RetentionView& view, const heap::LeakSuspect& suspect) {
    if (suspect.group != heap::none) return view.name_of(heap::ClassAmount{suspect.group, {suspect.objects, 0}});
    return view.name_of(heap::TreeNode{.object = suspect.accumulation_point, .chain_length = suspect.objects});
}

// Whether a field or variable of the program's stands for it.
bool goes_by_holder(const RetentionView& view, const heap::LeakSuspect& suspect) {
    if (suspect.holders.empty() || !view.graph.description().has_values) return false;
    const heap::Holder::Kind kind = suspect.holders.front().holder.kind;
    return kind != heap::Holder::Kind::runtime && kind != heap::Holder::Kind::cleanup &&
           suspect.kind != SuspectKind::stopped_loaders && suspect.kind != SuspectKind::outside &&
           (suspect.kind != SuspectKind::group || suspect.entries);
}

std::string what_is_held(const RetentionView& view, const heap::LeakSuspect& suspect) {
    if (suspect.claim != heap::none) {
        const bool is_thread_local = suspect.kind == SuspectKind::thread_local_variable;
        return fmt::format("{}{} {}", suspect.entries ? entries_text(*suspect.entries) + " " : "",
                           is_thread_local ? "in" : "for",
                           number_of(suspect.objects, is_thread_local ? "thread" : "class"));
    }
    if (suspect.entries && suspect.collection == suspect.held) return entries_text(*suspect.entries);
    if (suspect.entries)
        return fmt::format("{} in {}", entries_text(*suspect.entries),
                           with_article(view.values.label(suspect.collection)));
    if (suspect.kind == SuspectKind::chain) {
        return fmt::format("a chain of {} x {}", format_number(suspect.objects),
                           view.graph.class_of(suspect.accumulation_point).name);
    }
    return with_article(view.name_of(suspect.held));
}

std::string suspect_name(const RetentionView& view, const heap::LeakSuspect& suspect) {
    if (suspect.kind == SuspectKind::stopped_loaders) return number_of(suspect.objects, "stopped class loader");
    if (suspect.kind == SuspectKind::outside) return outside_owners(suspect.outside, suspect.objects);
    if (!goes_by_holder(view, suspect)) return suspect_objects(view, suspect);
    return fmt::format("{}, {}", suspect.holders.front().holder.title(), what_is_held(view, suspect));
}

std::string pins_text(const RetentionView& view, const heap::LeakSuspect& suspect) {
    constexpr size_t most_pins = 3;
    std::string text;
    for (const heap::HolderTotal& pin : std::span(suspect.holders).first(std::min(most_pins, suspect.holders.size()))) {
        text += (text.empty() ? "" : "; by ") + pin.holder.title();
        // Such as the thread whose contextClassLoader it is.
        const heap::ObjectId from = view.graph.referrers[pin.example];
        const heap::Reference last = from == heap::none ? heap::Reference{} : view.values.reference(from, pin.example);
        if (last.kind == heap::Reference::Kind::field && last.name != pin.holder.field)
            text += fmt::format(" through {}.{}", view.graph.class_of(from).name, last.name);
        if (suspect.holders.size() > 1) text += fmt::format(" ({})", format_number(pin.amount.objects));
    }
    return suspect.holders.size() > most_pins ? text + "; and by others" : text;
}

std::string suspect_sentence(const RetentionView& view, const heap::LeakSuspect& suspect) {
    const bool by_holder = goes_by_holder(view, suspect);
    const bool is_plural = !by_holder && suspect.objects > 1 && suspect.kind != SuspectKind::chain;
    std::string sentence = suspect_name(view, suspect) + (by_holder ? "," : "");
    if (suspect.kind == SuspectKind::outside) {
        sentence += fmt::format(" {} {} outside the heap", is_plural ? "own" : "owns",
                                outside_size(suspect.outside, suspect.retained));
    } else if (by_holder && suspect.kind == SuspectKind::group) {
        sentence += fmt::format(" leads to {} that retain {}", suspect_objects(view, suspect),
                                view.size_and_share(suspect.retained));
    } else {
        sentence += fmt::format(" {} {}", is_plural ? "retain" : "retains", view.size_and_share(suspect.retained));
    }
    if (suspect.holder != heap::none) {
        if (suspect.retained < view.graph.retained[suspect.accumulation_point])
            sentence += " besides the other suspects within it";
        if (const std::string site = view.graph.ruby_record(suspect.accumulation_point).site(); !site.empty())
            sentence += ", allocated at " + site;
    }
    if (suspect.kind == SuspectKind::stopped_loaders) {
        sentence += ", pinned by " + pins_text(view, suspect);
    } else {
        if (suspect.mostly_in && view.graph.description().has_values)
            sentence += ", mostly in " + suspect.mostly_in->title();
        if (!suspect.holders.empty() && !by_holder) sentence += ", held through " + suspect.holders[0].holder.title();
        if (!suspect.holders.empty() && !suspect.holders[0].under.empty() && view.graph.description().has_values)
            sentence += "; it is under " + short_path(suspect.holders[0].under);
    }
    if (!suspect.usual_frame.empty()) sentence += "; most of these threads are in " + suspect.usual_frame;
    const heap::State strength = suspect.path.strength;
    if (strength == heap::State::unknown) return sentence + "; no strong path from a known root leads there.";
    if (strength == heap::State::strong) return sentence + ".";
    return fmt::format("{}; no more than a {} reference leads there.", sentence,
                       heap::state_names[static_cast<size_t>(strength)]);
}

std::vector<report::Cell> suspect_row(const RetentionView& view, const heap::LeakSuspect& suspect, size_t number) {
    constexpr auto kinds =
        std::to_array<std::string_view>({"object", "chain", "group", "thread-local", "ClassValue", "stopped loaders"});
    const bool is_outside = suspect.kind == SuspectKind::outside;
    const heap::ObjectId subject = suspect.group != heap::none ? suspect.example : suspect.accumulation_point;
    return {report::count(number),
            report::text(std::string(is_outside ? heap::outside_kind_names[static_cast<size_t>(suspect.outside)]
                                                : kinds[static_cast<size_t>(suspect.kind)])),
            {.value = view.graph.class_of(subject).name,
             .shown = suspect_name(view, suspect),
             .object = object_address_cell(view.graph, suspect.entries ? suspect.collection : subject).object},
            report::count(suspect.objects),
            report::bytes(suspect.retained),
            is_outside ? report::Cell{.shown = "outside"} : view.share(suspect.retained),
            object_address_cell(view.graph, suspect.accumulation_point),
            view.class_cell(suspect.accumulation_point),
            object_address_cell(view.graph, suspect.holder),
            report::text(suspect.holders.empty() ? "" : suspect.holders.front().holder.title()),
            reachability_cell(view.graph.states[subject]),
            report::text(suspect_name(view, suspect)),
            suspect.entries ? report::count(*suspect.entries) : report::Cell{},
            suspect.mostly_in ? holder_cell(*suspect.mostly_in) : report::Cell{}};
}

report::Table contents_table(const RetentionView& view, const std::vector<heap::LeakSuspect>& suspects) {
    constexpr size_t classes_shown = 5;
    report::Table table{
        .key = "contents",
        .title = "What accumulates",
        .note = fmt::format("Up to {} classes for each suspect, by their own sizes.", classes_shown),
        .columns = {{"suspect", "Suspect"}, {"class", "Class"}, {"objects", "Objects"}, {"bytes", "Size"}},
        .default_limit = 0,
        .sorting = report::Sorting::within_groups};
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
    const heap::LeakSurvey survey = heap::survey_leaks(view.values, request.least_share, request.least_bytes);
    const std::vector<heap::LeakSuspect>& suspects = survey.suspects;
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
                                    {"state", "", Audience::scripts},
                                    {"name", "", Audience::scripts},
                                    {"entries", "", Audience::scripts},
                                    {"mostly_in", "", Audience::scripts}}};
    std::vector<heap::RootPath> paths;
    paths.reserve(suspects.size());
    for (const heap::LeakSuspect& suspect : suspects) {
        paths.push_back(suspect.path);
        table.rows.push_back(suspect_row(view, suspect, paths.size()));
        document.headline.push_back(fmt::format("Suspect {}: {}", paths.size(), suspect_sentence(view, suspect)));
    }
    if (suspects.empty()) {
        document.headline.push_back(fmt::format(
            "No leak suspects: no object, and no class's objects together, retain both {} of this {} heap and {}.",
            format_percent(request.least_share), format_bytes(view.total), format_bytes(request.least_bytes)));
    }
    if (survey.tracer_bytes > 0) {
        document.headline.push_back(fmt::format("Set apart: {} is Ruby's own record of where objects were allocated.",
                                                view.size_and_share(survey.tracer_bytes)));
    }
    if (view.graph.description().kind().is_jvm) view.add_cause_of_dump(document);
    document.summary.push_back({"suspects", "", report::count(std::ssize(suspects))});
    document.tables.push_back(std::move(table));
    document.tables.push_back(contents_table(view, suspects));
    document.tables.push_back(view.path_table(paths, {"suspect", "Suspect"}));
    if (view.graph.description().has_values) add_outside_memory(document, view.graph, survey.outside);
}

report::Document heap_leaks(HeapDump& dump, const HeapLeaksRequest& request) {
    if (request.least_share < 0.01 || request.least_share > 1) throw UsageError("--threshold goes from 1% to 100%");
    const RetentionView view(dump, request);
    report::Document document = view.new_document("leaks");
    add_leak_suspects(document, view, request);
    return document;
}

}  // namespace perfgap::answers
