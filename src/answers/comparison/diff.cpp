#include <algorithm>
#include <cmath>

#include "answers/comparison/conditions.h"
#include "answers/comparison/recorded_code.h"
#include "answers/comparison/verdicts.h"
#include "answers/comparison/why.h"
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
    if ((request.from_b || request.to_b) && request.b.files.empty()) request.b.files = request.a.files;
    if (request.to_b && request.from_b.value_or(0) >= *request.to_b)
        throw UsageError("--from-b must come before --to-b");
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
    causes::Evidence evidence;
    std::array<RecordedCode, 2> code;
    std::array<std::vector<profile::Runtime>, 2> runtimes;
    profile::EventTallies others;
    std::string event;
    bool is_filtered = false;
    std::optional<Unit> unit;
    bool counts_samples = true;            // and not periods or bytes
    std::vector<double> totals;            // per operation
    std::vector<double> scaled_by;         // the operations by which each launch was divided
    std::array<double, 2> idle_seconds{};  // left out of each side
    std::vector<std::string> warnings;

    void add(const DiffLaunch& launch, profile::ShownProfile& shown) {
        profile::Profile& profile = shown.profile;
        const auto& [files, work, is_side_a] = launch;
        const std::string file = profile::describe_files(files);
        event = choose_event(profile, event, file);
        for (const std::string& warning : profile.warnings) warnings.push_back(fmt::format("{}: {}", file, warning));
        const profile::SampleTally whole = profile::tally_of(profile.samples[event]);
        const double total = whole.weight;
        counts_samples = counts_samples && std::abs(total - static_cast<double>(whole.samples)) < 0.01 * total;
        const double idle = event == profile::events::wall ? shown.idle_seconds : 0;
        idle_seconds[is_side_a ? 0 : 1] += idle;
        if (total <= 0 && idle > 0) throw Error("all threads in {} are idle; --idle compares them too", file);
        if (total <= 0) {
            const bool may_wait = event == profile::events::cpu && profile.samples.contains(profile::events::wall);
            throw Error("{} has no '{}' samples to compare{}{}", file, event,
                        is_filtered ? " that pass the filters" : "",
                        may_wait ? "; the event `wall` also has waits" : "");
        }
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
        scaled_by.push_back(operations);
        add_launch(evidence, profile, {event, {.operations = operations}, is_side_a, work.value_or(1)});
        code[is_side_a ? 0 : 1].add(profile, files.front());
        for (const profile::Process& process : profile.processes) {
            if (!process.runtime.version.empty()) runtimes[is_side_a ? 0 : 1].push_back(process.runtime);
        }
        add_events(others, profile, {.operations = work.value_or(1)}, is_side_a);
    }
};

causes::Kind kind_of_event(std::string_view event) {
    if (event == profile::events::lock) return causes::Kind::lock;
    if (event == profile::events::exception) return causes::Kind::exception;
    if (event == profile::events::alloc) return causes::Kind::allocation;
    return event == profile::events::cpu ? causes::Kind::cpu : causes::Kind::unknown;
}

double seconds_within(const profile::Filter& filter, const profile::Profile& profile) {
    const profile::TimeRange span = filtered_span(filter, profile);
    return static_cast<double>(span.end - span.begin) / 1e9;
}

// Between launches, one long wait may be chance. Between two ranges, it is what the reader asks about.
void count_waits_by_length(profile::Profile& profile) {
    const auto wall = profile.samples.find(profile::events::wall);
    if (wall == profile.samples.end()) return;
    for (profile::Sample& sample : wall->second)
        sample.merged = sample.merged || (sample.chance == 1 && sample.count > 1);
}

report::Cell side_cell(const DiffSide& side, const profile::Filter& filter) {
    const std::string files = profile::describe_files(side.files);
    if (!filter.from && !filter.to) return report::text(files);
    return report::text(fmt::format("{}, from {} to {}", files,
                                    filter.from ? format_seconds(*filter.from) : "the start",
                                    filter.to ? format_seconds(*filter.to) : "the end"));
}

std::string scaling_sentence(const profile::Ruler& ruler) {
    return fmt::format("The work done is not given, so {}; --work-a and --work-b give costs per operation.",
                       ruler.is_as_recorded
                           ? "each file is taken to hold the same work, as some code costs the same in all"
                       : ruler.is_used ? "B is scaled to match A in the code that did not change"
                                       : "B is scaled to match A in total");
}

}  // namespace

report::Document diff(DiffRequest request) {
    check_sides(request);
    DiffInputs inputs{.event = request.event,
                      .is_filtered = request.filter.drops_samples() || request.from_b || request.to_b};
    std::vector<DiffLaunch> launches;
    const size_t launches_a = add_launches(launches, request.a, true);
    const size_t launches_b = add_launches(launches, request.b, false);
    const bool has_two_ranges = request.from_b || request.to_b;
    const bool is_per_second = has_two_ranges && request.a.work.empty();
    const bool is_one_launch = has_two_ranges && request.a.files == request.b.files;
    profile::Filter filter_b = request.filter;
    if (has_two_ranges) std::tie(filter_b.from, filter_b.to) = std::tie(request.from_b, request.to_b);
    constexpr size_t most_in_memory = 2;
    parallel_then_in_order(launches.size(), most_in_memory, [&](size_t i) {
        const profile::Filter& filter = launches[i].is_side_a ? request.filter : filter_b;
        const auto loaded = std::make_shared<profile::ShownProfile>(
            load_shown(launches[i].files, filter, request.with_idle, profile::Lines::not_needed, request.load));
        if (has_two_ranges) count_waits_by_length(loaded->profile);
        if (is_per_second) launches[i].work = seconds_within(filter, loaded->profile);
        return [&, i, loaded] { inputs.add(launches[i], *loaded); };
    });
    bound_unlisted(inputs.evidence.costs);
    const bool has_work = is_per_second || !request.a.work.empty();
    const bool has_replicates = std::min(launches_a, launches_b) > 1;
    const std::string per = is_per_second ? " per second" : " per operation";
    profile::Ruler ruler = make_ruler(
        inputs.evidence.costs, {.launches_a = launches_a,
                                .use_ruler = profile::needs_ruler(inputs.event, *inputs.unit, has_work, has_replicates),
                                .as_recorded = has_work ? std::vector<double>() : inputs.scaled_by});
    inputs.evidence.is_one_launch = ruler.plain.is_one_launch = ruler.ruled.is_one_launch = is_one_launch;
    const causes::Round round{std::move(inputs.evidence), ruler};
    const double alpha = 1 - request.confidence.value_or(0.95);
    const profile::Attribution attribution = attribute(round.evidence.costs, ruler, alpha);

    causes::Question question{.kind = kind_of_event(inputs.event), .gap = attribution.total_change, .alpha = alpha};
    if (has_work && has_replicates) {
        const std::span<const double> totals = inputs.totals;
        question.gap =
            stats::difference(stats::mean_of(totals.first(launches_a)), stats::mean_of(totals.subspan(launches_a)));
    }
    question.gap_is_shown = question.gap.p_value() < alpha;
    question.code = compare_recorded_code(inputs.code, round.evidence);
    const experiment::Differences differences = experiment::differences_of(inputs.runtimes[0], inputs.runtimes[1]);
    question.setting = differences.cause;
    const causes::Ranking ranking = rank_causes(round, nullptr, question);

    const std::string measure = inputs.event == profile::events::cpu ? "CPU" : fmt::format("'{}'", inputs.event);
    const bool in_samples = inputs.unit == Unit::number && inputs.counts_samples;
    const std::string subject = measure + (in_samples ? " (samples)" : "") + (has_work ? per : "");
    const AttributionView view{round.evidence.costs, attribution, question.gap, subject, "A", "B", "", alpha,
                               *inputs.unit};
    const auto changes =
        request.event.empty() ? compare_events(inputs.others, alpha) : std::vector<profile::EventChange>{};
    const bool with_page = request.presentation.with_page;
    report::Document document =
        why_section({ranking, question, "A", "B", "", *inputs.unit, 1, has_work ? per : " per profile", with_page},
                    view, request.event.empty() ? &changes : nullptr, with_page);
    document.title = "perfgap diff";
    document.sides = {{.title = "A", .cell = side_cell(request.a, request.filter)},
                      {.title = "B", .cell = side_cell(request.b, filter_b)}};
    document.headline.insert(document.headline.begin(), total_sentence(view));
    if (!differences.settings.empty())
        document.closing.push_back(settings_sentence(differences, {"A", "B"}, {inputs.runtimes[1].front().kind().one}));
    if (!has_work) document.closing.push_back(scaling_sentence(ruler));
    const auto [idle_a, idle_b] = inputs.idle_seconds;
    if (idle_a + idle_b > 0) {
        document.closing.push_back(fmt::format("Idle threads are left out: {} in A and {} in B; --idle shows them.",
                                               format_seconds(idle_a), format_seconds(idle_b)));
    }
    document.warnings = std::move(inputs.warnings);
    if (!has_replicates && !is_one_launch)
        document.warnings.emplace_back(
            "with one launch on a side, intervals cover sampling noise only, and not what differs between launches; "
            "give the files of several launches a side");
    document.summary = {{"event", "", report::text(inputs.event)},
                        {"a", "", report::number(attribution.total_a)},
                        {"b", "", report::number(attribution.total_a + question.gap.value)}};
    std::ranges::for_each(document.tables, drop_benchmark_if_single);
    return document;
}

}  // namespace perfgap::answers
