#include <algorithm>
#include <cmath>

#include "answers/comparison/attribution.h"
#include "answers/comparison/verdicts.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/load.h"
#include "profile/series.h"
#include "profile/views/tally.h"

namespace perfgap::answers {
namespace {

void check_sides(DiffRequest& request) {
    if (request.a.files.empty() || request.b.files.empty())
        throw UsageError("give two profiles, or A's, then --vs and B's");
    if (request.a.work.empty() != request.b.work.empty())
        throw UsageError("give both --work-a and --work-b, or neither");
    for (DiffSide* side : {&request.a, &request.b}) {
        side->files = with_archives_listed(side->files);
        if (side->work.size() == 1) side->work.resize(side->files.size(), side->work[0]);
        if (!side->work.empty() && side->work.size() != side->files.size())
            throw UsageError("give one amount of work for a side, or one for each of its files");
    }
}

// The files of one continuous recording are no independent evidence.
struct DiffLaunch {
    std::vector<std::string> files;
    std::optional<double> work;
    bool is_side_a = true;
};

// Returns how many it added.
size_t add_launches(std::vector<DiffLaunch>& launches, const DiffSide& side, bool is_side_a) {
    const auto groups = profile::group_by_launch(side.files);
    for (const std::vector<size_t>& group : groups) {
        DiffLaunch& launch = launches.emplace_back(DiffLaunch{.is_side_a = is_side_a});
        for (const size_t i : group) {
            launch.files.push_back(side.files[i]);
            if (!side.work.empty()) launch.work = launch.work.value_or(0) + side.work[i];
        }
    }
    return groups.size();
}

// The files' costs, and what they are costs of.
struct DiffInputs {
    profile::Costs costs;
    profile::EventTallies others;
    std::string event;
    std::optional<Unit> unit;
    bool counts_samples = true;  // and not periods or bytes
    std::vector<double> totals;  // per operation
    std::vector<std::string> warnings;

    void add(const DiffLaunch& launch, profile::Profile& profile) {
        const auto& [files, work, is_side_a] = launch;
        const std::string file = profile::describe_files(files);
        event = choose_event(profile, event, file);
        for (const std::string& warning : profile.warnings) warnings.push_back(fmt::format("{}: {}", file, warning));
        const profile::SampleTally whole = profile::tally_of(profile.samples[event]);
        const double total = whole.weight;
        counts_samples = counts_samples && std::abs(total - static_cast<double>(whole.samples)) < 0.01 * total;
        if (total <= 0) throw Error("{} has no '{}' samples to compare", file, event);
        if (work && unit.value_or(unit_of(profile, event)) != unit_of(profile, event)) {
            throw Error(
                "{} counts its samples in another unit than the files before it; without --work-a and --work-b, shares "
                "can be compared",
                file);
        }
        if (!unit) unit = unit_of(profile, event);
        // Without the work done, every profile is scaled to the size of the first.
        const double operations = work.value_or(totals.empty() ? 1 : total / totals.front());
        totals.push_back(total / operations);
        add_launch(costs, profile, event, {.operations = operations});
        add_events(others, profile, {.operations = work.value_or(1)}, is_side_a);
    }
};

}  // namespace

report::Document diff(DiffRequest request) {
    check_sides(request);
    DiffInputs inputs{.event = request.event};
    std::vector<DiffLaunch> launches;
    const size_t launches_a = add_launches(launches, request.a, true);
    const size_t launches_b = add_launches(launches, request.b, false);
    constexpr size_t most_in_memory = 2;
    parallel_then_in_order(launches.size(), most_in_memory, [&](size_t i) {
        const auto loaded = std::make_shared<profile::Profile>(load_filtered(launches[i].files, request.filter));
        return [&, i, loaded] { inputs.add(launches[i], *loaded); };
    });
    bound_unlisted(inputs.costs);
    const bool has_work = !request.a.work.empty(), has_replicates = std::min(launches_a, launches_b) > 1;
    const double alpha = 1 - request.confidence.value_or(0.95);
    const profile::Attribution attribution = attribute(
        inputs.costs, {.launches_a = launches_a,
                       .false_discovery_rate = alpha,
                       .use_ruler = profile::needs_ruler(inputs.event, *inputs.unit, has_work, has_replicates)});

    stats::Estimate total_change = attribution.total_change;
    if (has_work && has_replicates) {
        const std::span<const double> totals = inputs.totals;
        total_change =
            stats::difference(stats::mean_of(totals.first(launches_a)), stats::mean_of(totals.subspan(launches_a)));
    }
    const std::string measure = inputs.event == profile::events::cpu ? "CPU" : fmt::format("'{}'", inputs.event);
    const bool in_samples = inputs.unit == Unit::number && inputs.counts_samples;
    const std::string subject = measure + (in_samples ? " (samples)" : "") + (has_work ? " per operation" : "");
    const AttributionView view{inputs.costs, attribution, total_change, subject, "A", "B", "", alpha, *inputs.unit};

    const std::string scaled = fmt::format(
        "The work done is not given, so B is scaled to match A in {}; --work-a and --work-b give costs per operation.",
        attribution.has_ruler ? "the code that did not change" : "total");
    const auto changes =
        request.event.empty() ? compare_events(inputs.others, alpha) : std::vector<profile::EventChange>{};
    report::Document document = explanation_section(view, request.event.empty() ? &changes : nullptr,
                                                    has_work ? " per operation" : " per profile",
                                                    request.presentation.with_page, has_work ? "" : scaled);
    document.title = "perfgap diff";
    document.warnings = std::move(inputs.warnings);
    if (!has_replicates)
        document.warnings.emplace_back(
            "with one launch on a side, intervals cover sampling noise only, and not what differs between launches; "
            "give the files of several launches a side");
    document.summary = {{"event", "", report::text(inputs.event)},
                        {"a", "", report::number(attribution.total_a)},
                        {"b", "", report::number(attribution.total_a + total_change.value)}};
    std::ranges::for_each(document.tables, drop_benchmark_if_single);
    document.tables[1].detail = false;
    return document;
}

}  // namespace perfgap::answers
