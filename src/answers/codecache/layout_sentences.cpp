#include <fmt/core.h>

#include <cmath>

#include "answers/codecache/layout_view.h"
#include "base/units.h"
#include "stats/estimate.h"

namespace perfgap::answers {
namespace {

using codecache::CodeLayout;

std::string so_many(int64_t count, std::string_view thing) {
    return fmt::format("{} {}{}", format_number(static_cast<double>(count)), thing, count == 1 ? "" : "s");
}

double share_of_samples(int64_t part, int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

std::string hot_set_sentence(const CodeLayout& layout) {
    const codecache::HotSet& hot = layout.placement.hot;
    const codecache::Footprint& set = hot.footprint;
    return fmt::format("The hot code is {}: {}{} of {} in {} and {}, where {} and {} could hold {}.",
                       layout.scattered ? "scattered" : "compact", hot.ceiling ? "" : "at least ",
                       so_many(set.methods, "method"), format_bytes(static_cast<double>(set.bytes)),
                       so_many(set.regions.touched, "region"), so_many(set.pages.touched, "page"),
                       format_number(set.regions.fewest), format_number(set.pages.fewest),
                       set.methods == 1 ? "it" : "them");
}

std::string layout_rule_sentence(const CodeLayout& layout) {
    return fmt::format(
        "{}Code counts as scattered in over {} regions of 2 MiB or over {} pages of 4 KiB, if that is more than {} "
        "times what it needs when packed.",
        layout.scattered ? "That can slow the CPU down. " : (layout.aliased ? "" : "That is good. "),
        codecache::harmless_regions, codecache::harmless_pages, codecache::clearly_worse);
}

void add_layout_sentences(const LayoutView& view, std::vector<std::string>& sentences) {
    const CodeLayout& layout = view.layout;
    if (layout.hits.in_methods.empty()) {
        sentences.emplace_back("No sample fell in a compiled method.");
        return;
    }
    sentences.push_back(hot_set_sentence(layout));
    sentences.push_back(layout_rule_sentence(layout));
    if (layout.aliased) {
        const codecache::Collisions& worst = layout.placement.worst_collisions();
        sentences.push_back(fmt::format("Its addresses collide {} times as much as random ones in a typical {}.",
                                        format_number(worst.crowding()), worst.model.name));
    }
    const codecache::Crossings& crossings = layout.placement.crossings;
    if (const profile::Share share = view.crossing_share(crossings); !std::isnan(share.value)) {
        sentences.push_back(
            fmt::format("Of {} in methods that compiled code called, {} ({} to {}) were called from another region.",
                        so_many(crossings.known.samples, "sample"), format_percent(share.value),
                        format_percent(share.low), format_percent(share.high)));
    }
}

std::vector<report::Fact> layout_facts(const LayoutView& view) {
    const codecache::Hits& hits = view.layout.hits;
    const codecache::Placement& placement = view.layout.placement;
    const codecache::Footprint& set = placement.hot.footprint;
    const profile::Process& process = view.profile.processes[index_of(hits.process)];
    const profile::Share crossing = view.crossing_share(placement.crossings);
    return {{"process", "Process", {process.pid, fmt::format("{} {}", process.pid, process.name)}},
            {"samples", "Samples", report::count(hits.all_samples)},
            {"method_samples", "In compiled methods", report::count(samples_in(hits.in_methods))},
            {"stub_samples", "In stubs and the interpreter", report::count(samples_in(hits.in_stubs))},
            {"unresolved_samples", hits.unresolved_samples > 0 ? "In unreported code" : "",
             report::count(hits.unresolved_samples)},
            {"hot_methods", "", report::count(set.methods)},
            {"hot_bytes", "", report::bytes(set.bytes)},
            {"regions", "", report::count(set.regions.touched)},
            {"min_regions", "", report::count(set.regions.fewest)},
            {"pages", "", report::count(set.pages.touched)},
            {"min_pages", "", report::count(set.pages.fewest)},
            {"lines", "", report::count(set.lines.touched)},
            {"min_lines", "", report::count(set.lines.fewest)},
            {"sampled_lines", "", report::count(view.layout.sampled_lines)},
            {"crossing_pct", "", report::percent(crossing.value)},
            {"crossing_low_pct", "", report::percent(crossing.low)},
            {"crossing_high_pct", "", report::percent(crossing.high)},
            {"known_caller_samples", "", report::count(placement.crossings.known.samples)},
            {"uncompiled_caller_samples", "", report::count(placement.crossings.not_compiled)},
            {"unknown_caller_samples", "", report::count(placement.crossings.unknown)},
            {"scattered", "", report::flag(view.layout.scattered)},
            {"aliased", "", report::flag(view.layout.aliased)}};
}

void add_layout_warnings(const LayoutView& view, std::vector<std::string>& warnings) {
    const CodeLayout& layout = view.layout;
    const codecache::Hits& hits = layout.hits;
    const int64_t in_methods = samples_in(hits.in_methods);
    if (share_of_samples(hits.unresolved_samples, in_methods) > 0.01) {
        warnings.push_back(fmt::format("left out: {} in code that the JVM had not reported",
                                       so_many(hits.unresolved_samples, "sample")));
    }
    if (hits.impossible_code > 0) {
        warnings.push_back(fmt::format("left out: {} of code with an impossible address or size",
                                       so_many(static_cast<int64_t>(hits.impossible_code), "report")));
    }
    if (in_methods == 0) return;
    if (!layout.placement.hot.ceiling) {
        warnings.emplace_back(
            "there are too few samples to have seen the whole hot set; record for longer, or with a shorter "
            "--interval");
    }
    if (const double share = share_of_samples(layout.outdated_samples, in_methods);
        share > codecache::negligible_outdated_share) {
        warnings.push_back(fmt::format(
            "{} of the samples fell in code that was replaced later, so the hot set adds up several layouts; {}",
            format_percent(share),
            layout.settled
                ? fmt::format("--from {:.1f}s leaves those out", std::ceil(view.seconds_at(*layout.settled) * 10) / 10)
                : "the JIT had not settled by the end"));
    }
    if (const double share = share_of_samples(layout.placement.crossings.unknown, in_methods); share > 0.2) {
        warnings.push_back(fmt::format("the caller's code is not known for {} of the samples", format_percent(share)));
    }
    if (!hits.knows_blocks) {
        warnings.emplace_back("this recording tells neither of headers, which count as free, nor of dead code");
    }
}

}  // namespace

profile::Share LayoutView::crossing_share(const codecache::Crossings& crossings) const {
    if (crossings.known.empty()) return {stats::not_a_number, stats::not_a_number, stats::not_a_number};
    return share_of(crossings.crossing, crossings.known, stats::critical_value(alpha, stats::infinity));
}

void describe_layout(const LayoutView& view, report::Document& document) {
    add_layout_sentences(view, document.headline);
    document.summary = layout_facts(view);
    add_layout_warnings(view, document.warnings);
}

}  // namespace perfgap::answers
