#include "answers/profile/profile_view.h"

#include <algorithm>
#include <cmath>

#include "answers/profile/request_words.h"
#include "answers/profile/timeline.h"
#include "base/error.h"
#include "base/large_vectors.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/load.h"
#include "profile/views/call_tree.h"
#include "profile/views/held.h"
#include "stats/estimate.h"

namespace perfgap::answers {
namespace {

using report::Audience;

// Memory outside the heap lies in the snapshots of `live`. `unfreed` fails as `malloc` does, if that is missing.
std::string prepare_event(profile::Profile& profile, const ProfileRequest& request) {
    const recording::EventKind* kind = recording::kind_of(to_lower(request.event));
    const bool is_unfreed = kind != nullptr && event_of(*kind) == recording::Event::unfreed;
    if (is_unfreed) choose_event(profile, std::string(profile::events::malloc), profile::describe_files(request.files));
    if (kind != nullptr && kind->is_held() && !profile.snapshots.empty())
        profile.samples[std::string(kind->name)] = held_at_end(profile, event_of(*kind));
    return choose_event(profile, request.event, profile::describe_files(request.files));
}

// By default, what the recording kept. Other sources know no ages.
uint32_t choose_min_age(const profile::Profile& profile, const ProfileRequest& request, std::string_view event) {
    if (event != profile::events::live) {
        if (request.min_age) throw UsageError("--min-age applies only to -e live");
        return 0;
    }
    return request.min_age.value_or(profile.snapshots.empty() ? 0 : profile.snapshots.back().min_age);
}

profile::Samples old_enough(std::vector<profile::Sample>& samples, uint32_t min_age) {
    if (min_age > 0) std::erase_if(samples, [&](const profile::Sample& sample) { return sample.age < min_age; });
    return samples;
}

std::string_view advice_without_samples(std::string_view event) {
    const recording::EventKind* kind = recording::kind_of(event);
    if (kind == nullptr)
        return "the recording has no samples of this event; record for longer, or with a shorter --period";
    switch (kind->trigger) {
        case recording::Trigger::timer:
            return "the recording has no samples; record for longer, or with a shorter --interval";
        case recording::Trigger::allocation:
            return "the recording has no samples; record for longer, or with a shorter --alloc-interval";
        case recording::Trigger::survival:
            if (event_of(*kind) == recording::Event::unfreed) return "all sampled blocks were freed";
            if (kind->is_held()) return "none of these was held at the end; only HotSpot tells of them";
            return "no sampled object has survived enough collections; record for longer, or with --min-age 0";
        default:
            return "";  // the first occurrences are always taken
    }
}

std::string describe_interval(const profile::Share& share, std::string_view joint) {
    const auto bare = [](double fraction) {
        const std::string text = format_percent(fraction);
        return text.substr(0, text.size() - 1);
    };
    return fmt::format("{}{}{}", bare(share.low), joint, bare(share.high));
}

report::FlameGraph::Kind flame_kind(profile::FrameKind kind) {
    using Kind = report::FlameGraph::Kind;
    switch (kind) {
        case profile::FrameKind::java:
        case profile::FrameKind::compiled:
            return Kind::java;
        case profile::FrameKind::interpreted:
            return Kind::interpreted;
        case profile::FrameKind::inlined:
            return Kind::inlined;
        case profile::FrameKind::ruby_vm:
        case profile::FrameKind::native:
            return Kind::native;
        case profile::FrameKind::kernel:
            return Kind::kernel;
        case profile::FrameKind::ruby:
            return Kind::ruby;
        case profile::FrameKind::stub:
            break;
    }
    return Kind::other;
}

}  // namespace

ProfileView::ProfileView(const ProfileRequest& request, profile::Lines lines)
    : ProfileView(request, load_shown(request.files, request.filter, request.with_idle, lines, request.load)) {}

ProfileView::ProfileView(const ProfileRequest& request, profile::ShownProfile shown)
    : request_(request),
      idle_seconds_(shown.idle_seconds),
      profile_(std::move(shown.profile)),
      event_(prepare_event(profile_, request)),
      min_age_(choose_min_age(profile_, request, event_)),
      samples_(old_enough(profile_.samples[event_], min_age_)),
      whole_(profile::tally_of(samples_)),
      confidence_(request.confidence.value_or(0.95)),
      z_(stats::critical_value(1 - confidence_, stats::infinity)) {}

std::string ProfileView::interval_title() const { return fmt::format("{:g}% CI", confidence_ * 100); }

std::string ProfileView::weight_title() const {
    if (kind() != nullptr) return std::string(kind()->title);
    if (in_seconds()) return "Time";
    if (is_of_counter()) return "Events";
    return in_bytes() ? "Bytes" : "Weight";
}

std::vector<profile::FlatRow> ProfileView::rows(profile::Grouping grouping) const {
    return profile::flat_table(profile_, samples_, grouping);
}

report::Document ProfileView::new_document(std::string_view command) const {
    report::Document document{.title = fmt::format("perfgap {} {}", command,
                                                   Path(profile::describe_files(request_.files)).filename().string()),
                              .summary = {{"event", "", report::text(event_)},
                                          {"samples", "", report::count(whole_.samples)},
                                          {weight_key(), "", weight_cell(whole_.weight)},
                                          {"confidence_pct", "", report::percent(confidence_)}},
                              .warnings = profile_.warnings};
    if (event_ == profile::events::live && !profile_.snapshots.empty() &&
        min_age_ < profile_.snapshots.back().min_age) {
        document.warnings.push_back(
            fmt::format("the recording holds no objects younger than {}; record with --min-age {} to keep them",
                        profile_.snapshots.back().min_age, min_age_));
    }

    if (const std::string filters = filter_words(request_); !filters.empty())
        document.closing.push_back("Filters:" + filters);
    if (event_ == profile::events::wall) document.summary.push_back({"idle_seconds", "", weight_cell(idle_seconds_)});
    if (event_ == profile::events::wall && idle_seconds_ > 0) {
        document.closing.push_back(fmt::format("Idle threads are left out: {}, or {} of all; --idle shows them.",
                                               format_seconds(idle_seconds_),
                                               format_percent(idle_seconds_ / (idle_seconds_ + whole_.weight))));
    } else if (samples_.empty() && request_.filter.drops_samples()) {
        if (event_ == profile::events::cpu && profile_.samples.contains(profile::events::wall))
            document.closing.emplace_back("No CPU sample passes the filters. The event `wall` also has waits.");
    } else if (const std::string_view advice = advice_without_samples(event_); samples_.empty() && !advice.empty()) {
        document.warnings.emplace_back(advice);
    }
    return document;
}

void ProfileView::add_columns(report::Table& table, const TallyColumns& tally) const {
    const auto shown_from = [&](Detail least) {
        return tally.detail >= least ? Audience::everyone : Audience::scripts;
    };
    table.columns.insert(table.columns.end(), {{tally.key, "Samples", shown_from(Detail::full)},
                                               {tally.key + "_" + weight_key(), weight_title(),
                                                weights_are_counts() ? Audience::scripts : shown_from(Detail::full)},
                                               {tally.key + "_pct", tally.title, shown_from(Detail::brief)},
                                               {tally.key + "_low_pct", "", Audience::scripts},
                                               {tally.key + "_high_pct", "", Audience::scripts}});
    if (tally.detail >= Detail::brief) {
        table.columns.push_back({"", interval_title(), Audience::people});
    }
}

void ProfileView::add_cells(std::vector<report::Cell>& row, const TallyColumns& tally, const profile::SampleTally& part,
                            const profile::SampleTally& base) const {
    const profile::Share share = profile::share_of(part, base, z_);
    row.insert(row.end(), {report::count(part.samples),
                           weight_cell(part.weight),
                           report::percent(share.value),
                           {share.low * 100},
                           {share.high * 100}});
    if (tally.detail >= Detail::brief) row.push_back(report::text(describe_interval(share, "-"), report::Tone::muted));
}

std::string ProfileView::describe_share(const profile::SampleTally& part) const {
    const profile::Share share = profile::share_of(part, whole_, z_);
    return fmt::format("{} ({})", format_percent(share.value), describe_interval(share, " to "));
}

std::string ProfileView::describe_whole() const {
    const int64_t count = whole_.samples;
    std::string samples = fmt::format("{} sample{}", format_number(static_cast<double>(count)), count == 1 ? "" : "s");
    if (weights_are_counts()) return samples;
    std::string measure = in_seconds() ? " of " + event_ + " time" : "";
    if (kind() != nullptr) measure = fmt::format(" {}", kind()->after_amount);
    if (is_of_counter()) measure = ' ' + event_;
    return fmt::format("{} ({}{})", samples, weight_cell(whole_.weight).shown, measure);
}

report::Cell ProfileView::weight_cell(double weight) const {
    if (in_seconds()) return report::seconds(weight);
    return in_bytes() ? report::bytes(std::llround(weight)) : report::number(weight);
}

report::Table ProfileView::flat_table(std::span<const profile::FlatRow> rows, const std::string& group,
                                      bool with_total) const {
    report::Table table{.key = "rows", .title = "By " + group, .columns = {{"name", "Name"}}};
    const TallyColumns self{"self", with_total ? "Self" : "Share", Detail::full};
    const TallyColumns total{"total", "Total", with_total ? Detail::brief : Detail::none};
    add_columns(table, self);
    add_columns(table, total);
    const size_t built = std::min(rows.size(), request_.presentation.rows_needed(table));
    table.rows_not_built = rows.size() - built;
    for (const profile::FlatRow& row : rows.first(built)) {
        std::vector<report::Cell>& cells = table.rows.emplace_back(1, report::text(row.name));
        cells.reserve(table.columns.size());
        add_cells(cells, self, row.self, whole_);
        add_cells(cells, total, row.total, whole_);
    }
    return table;
}

report::Figure ProfileView::flame_graph(std::string_view symbol_table) const {
    profile::CallTree tree = profile::call_tree(profile_, samples_);
    report::FlameGraph graph{.unit = unit_of(profile_, event_), .names = std::move(tree.names)};
    if (is_of_counter() && weights_are_counts()) graph.unit = Unit::samples;
    const auto add_nodes = [&] {
        reserve_large(graph.nodes, tree.nodes.size());
        for (size_t i = 0; i < tree.nodes.size(); ++i)
            graph.nodes.push_back({tree.nodes[i].parent, tree.nodes[i].name, flame_kind(tree.kinds[i])});
        for (const profile::Sample& sample : samples_) graph.nodes[tree.node_of(sample)].a += sample.weight;
    };
    parallel_for(request_.presentation.is_explored ? 1 : 2, [&](size_t part) {
        if (part == 0) return add_nodes();
        graph.timeline = timeline_of(profile_, tree, samples_, profile::is_span(event_), request_.filter);
        graph.timeline.command = top_command(request_);
        graph.timeline.symbol_table = symbol_table;
    });
    graph.nodes.front().kind = report::FlameGraph::Kind::other;
    return {"Call stacks",
            "Callers are above their callees. Click a frame to zoom in, or use the arrow keys and Enter.",
            std::move(graph)};
}

}  // namespace perfgap::answers
