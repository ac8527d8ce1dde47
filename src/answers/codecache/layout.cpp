#include <algorithm>

#include "answers/codecache/codecache.h"
#include "answers/codecache/packing.h"
#include "base/error.h"
#include "base/units.h"
#include "profile/series.h"

namespace perfgap::answers {
namespace {

profile::ProcessId choose_jvm(const profile::Profile& profile, const LayoutRequest& request,
                              std::vector<std::string>& warnings) {
    if (request.process) {
        const auto found = std::ranges::find(profile.processes, *request.process, &profile::Process::pid);
        if (found == profile.processes.end()) throw Error("it has no process {}", *request.process);
        return static_cast<profile::ProcessId>(found - profile.processes.begin());
    }
    const auto busiest = codecache::busiest_process(profile);
    if (!busiest && profile::is_of_ruby_alone(profile))
        throw Error("it is a recording of Ruby, and this needs a JVM's");
    if (!busiest && profile.code.empty()) {
        throw Error("it has no addresses of compiled code; make a recording with `perfgap record -e cpu`");
    }
    if (!busiest) throw Error("no CPU sample fell in generated code; the JVM was idle, or the filters left none");
    if (profile.processes.size() > 1) {
        warnings.push_back(
            fmt::format("this is the busiest of {} processes; `top --by process` lists them, and --process chooses one",
                        profile.processes.size()));
    }
    return *busiest;
}

void add_front_end(const FrontEndReading& reading, report::Document& document) {
    const codecache::FrontEndRates& rates = reading.rates;
    const auto rate = [](std::optional<double> value) { return value ? report::number(*value) : report::Cell{}; };
    document.summary.insert(document.summary.end(),
                            {{"itlb_misses_per_1000", rates.itlb_misses ? "iTLB misses per 1,000 instructions" : "",
                              rate(rates.itlb_misses)},
                             {"sparsity_per_1000", "", rate(rates.sparsity)}});
    if (!reading.why_none.empty()) {
        document.summary.push_back({"no_counters", "No hardware counters", report::text(reading.why_none)});
    }
    if (rates.sparsity) {
        document.headline.push_back(fmt::format(
            "The CPU finds the code {}: it counts {} events r11c per 1,000 instructions, and the threshold is {}.",
            rates.is_sparse() ? "sparse" : "dense", format_number(*rates.sparsity), codecache::sparsity_threshold));
    }
}

}  // namespace

LayoutAnswer code_layout(profile::Profile profile, const std::string& source,
                         const std::optional<FrontEndReading>& front_end, const LayoutRequest& request) {
    const int64_t start = profile::time_span(profile).begin;
    apply_filter(request.filter, profile);
    report::Document document{.title = "perfgap codecache " + source, .warnings = profile.warnings};
    codecache::CodeLayout layout;
    try {
        layout = analyse_layout(codecache::find_hits(profile, choose_jvm(profile, request, document.warnings)));
    } catch (const Error& error) {
        throw Error("{}: {}", source, error.what());
    }
    const LayoutView view{profile, layout, start, 1 - request.confidence.value_or(0.95)};
    describe_layout(view, document);
    if (front_end) add_front_end(*front_end, document);
    document.tables = layout_tables(view);
    if (request.replay) {
        add_replay(view, document);
    } else if (layout.scattered || layout.aliased) {
        document.headline.emplace_back("What that costs depends on the CPU; --replay estimates it for this one.");
    }
    auto suggestions = suggest_options(profile.processes[index_of(layout.hits.process)].runtime, layout);
    document.tables.push_back(suggestions_table(suggestions));
    document.tables.back().detail = !layout.scattered && !layout.aliased && !request.wants_suggestions;
    if (request.presentation.with_page) document.figures = layout_figures(view);
    return {std::move(document), std::move(suggestions)};
}

}  // namespace perfgap::answers
