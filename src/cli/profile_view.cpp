#include "cli/profile_view.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/timeline.h"
#include "profile/load.h"
#include "profile/views/call_tree.h"
#include "stats/estimate.h"

namespace perfgap::cli {
namespace {

using report::Audience;

profile::Profile load(const ViewOptions& options) {
    std::error_code missing;
    if (std::filesystem::equivalent(options.file, options.output.html_file, missing)) {
        throw UsageError("the page would overwrite the profile {}; give it another name", options.file);
    }
    return load_filtered(options.file, options.filter);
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
        case profile::FrameKind::native:
            return Kind::native;
        case profile::FrameKind::kernel:
            return Kind::kernel;
        case profile::FrameKind::stub:
            break;
    }
    return Kind::other;
}

}  // namespace

void add_view_options(Command& command, ViewOptions& options) {
    command
        .argument("FILE", options.file,
                  "A recording, JFR, pprof, collapsed stacks, perf text or tprof; - for standard input")
        .option("-e,--event", "EVENT", "The samples to show (default cpu)", options.event);
    add_filter_options(command, options.filter);
    add_confidence_option(command, options.confidence);
    add_output_options(command, options.output);
}

ProfileView::ProfileView(const ViewOptions& options)
    : options_(options),
      profile_(load(options)),
      event_(choose_event(profile_, options.event, options.file)),
      samples_(profile_.samples[event_]),
      whole_(profile::tally_of(samples_)),
      confidence_(options.confidence.value_or(0.95)),
      z_(stats::critical_value(1 - confidence_, stats::infinity)) {}

report::Document ProfileView::new_document(std::string_view command) const {
    report::Document document{.title = fmt::format("perfgap {} {}", command, Path(options_.file).filename().string()),
                              .summary = {{"event", "", report::text(event_)},
                                          {"samples", "", report::count(whole_.samples)},
                                          {weight_key(), "", weight_cell(whole_.weight)},
                                          {"confidence_pct", "", report::percent(confidence_)}},
                              .warnings = profile_.warnings};
    if (samples_.empty()) {
        document.warnings.emplace_back("the recording has no samples; record for longer, or with a shorter --interval");
    }
    return document;
}

void ProfileView::add_columns(report::Table& table, const TallyColumns& tally) const {
    const auto shown_from = [&](Detail least) {
        return tally.detail >= least ? Audience::everyone : Audience::scripts;
    };
    table.columns.insert(table.columns.end(),
                         {{tally.key, "Samples", shown_from(Detail::full)},
                          {tally.key + "_" + weight_key(), in_seconds() ? (event_ == "cpu" ? "CPU" : "Time") : "Weight",
                           weights_are_counts() ? Audience::scripts : shown_from(Detail::full)},
                          {tally.key + "_pct", tally.title, shown_from(Detail::brief)},
                          {tally.key + "_low_pct", "", Audience::scripts},
                          {tally.key + "_high_pct", "", Audience::scripts}});
    if (tally.detail >= Detail::brief) {
        table.columns.push_back({"", fmt::format("{:g}% CI", confidence_ * 100), Audience::people});
    }
}

void ProfileView::add_cells(std::vector<report::Cell>& row, const TallyColumns& tally, const profile::Tally& part,
                            const profile::Tally& base) const {
    const profile::Share share = profile::share_of(part, base, z_);
    row.insert(row.end(), {report::count(part.samples),
                           weight_cell(part.weight),
                           report::percent(share.value),
                           {share.low * 100},
                           {share.high * 100}});
    if (tally.detail >= Detail::brief) row.push_back(report::text(describe_interval(share, "-"), report::Tone::muted));
}

std::string ProfileView::describe_share(const profile::Tally& part) const {
    const profile::Share share = profile::share_of(part, whole_, z_);
    return fmt::format("{} ({})", format_percent(share.value), describe_interval(share, " to "));
}

std::string ProfileView::describe_whole() const {
    const int64_t count = whole_.samples;
    std::string samples = fmt::format("{} sample{}", format_number(static_cast<double>(count)), count == 1 ? "" : "s");
    if (weights_are_counts()) return samples;
    const std::string measure = !in_seconds() ? "" : (event_ == "cpu" ? " of CPU" : " of " + event_ + " time");
    return fmt::format("{} ({}{})", samples, weight_cell(whole_.weight).shown, measure);
}

report::Cell ProfileView::weight_cell(double weight) const {
    if (in_seconds()) return report::seconds(weight);
    return {weight,
            unit_of(profile_, event_) == profile::WeightUnit::bytes ? format_bytes(weight) : format_number(weight)};
}

report::Table ProfileView::flat_table(std::span<const profile::FlatRow> rows, const std::string& group,
                                      bool with_total) const {
    report::Table table{.key = "rows", .title = "By " + group, .columns = {{"name", "Name"}}};
    const TallyColumns self{"self", with_total ? "Self" : "Share", Detail::full};
    const TallyColumns total{"total", "Total", with_total ? Detail::brief : Detail::none};
    add_columns(table, self);
    add_columns(table, total);
    const size_t built = std::min(rows.size(), rows_needed(table, options_.output));
    table.rows_not_built = rows.size() - built;
    for (const profile::FlatRow& row : rows.first(built)) {
        std::vector<report::Cell>& cells = table.rows.emplace_back(1, report::text(row.name));
        cells.reserve(table.columns.size());
        add_cells(cells, self, row.self, whole_);
        add_cells(cells, total, row.total, whole_);
    }
    return table;
}

report::Figure ProfileView::flame_graph() const {
    profile::CallTree tree = profile::call_tree(profile_, samples_);
    report::FlameGraph graph{.names = std::move(tree.names)};
    graph.nodes.reserve(tree.nodes.size());
    for (const profile::CallTree::Node& node : tree.nodes) {
        graph.nodes.push_back({node.parent, node.name, flame_kind(node.kind), static_cast<double>(node.self.samples)});
    }
    graph.timeline = timeline_of(tree, samples_, time_span(profile_).begin,
                                 [](const profile::Sample& sample) { return sample.count; });
    graph.nodes.front().kind = report::FlameGraph::Kind::other;
    return {"Call stacks", "Callers are above their callees. Click a frame to zoom in.", std::move(graph)};
}

}  // namespace perfgap::cli
