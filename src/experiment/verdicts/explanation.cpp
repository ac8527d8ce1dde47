#include "experiment/verdicts/explanation.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "profile/load.h"

namespace perfgap::experiment {
namespace {

profile::Work work_of(const ProfiledPart& part, const profile::Profile& recording) {
    const profile::Counters counters = profile::counters_within(recording, part.range);
    const auto in_jvms = counters.find("cpu");
    const double unsampled = in_jvms == counters.end() ? 0 : part.cpu_seconds - in_jvms->second;
    // A small difference is only the JVM's own exit and the error of reading two clocks.
    constexpr double least_share = 0.05;
    return {part.range, part.operations, unsampled > least_share * part.cpu_seconds ? unsampled : 0};
}

// All that can be compared is asked for by default, so then nobody misses what a runtime does not offer.
bool has_default_events(const profile::Profile& recording) {
    uint32_t asked = 0;
    for (const auto& [warning, notice] : recording.notices) asked |= notice.events;
    for (size_t i = 0; i < recording::event_kinds.size(); ++i) {
        const recording::EventKind& kind = recording::event_kinds[i];
        if (kind.is_compared && (asked >> i & 1) == 0 && !recording.samples.contains(kind.name)) return false;
    }
    return true;
}

void add_warnings(RecordingWarnings& warnings, const profile::Profile& recording) {
    for (const std::string& warning : recording.warnings) {
        if (const auto found = recording.notices.find(warning); found != recording.notices.end()) {
            const recording::Notice& notice = found->second;
            if (notice.code == recording::Notice::Code::not_offered && has_default_events(recording)) continue;
            if (!warnings.of_processes.insert(notice.text).second) continue;
        }
        warnings.lines.insert(warning);
    }
}

// Those of A come first.
std::vector<std::pair<size_t, const ProfiledPart*>> parts_by_side(const Experiment& experiment,
                                                                  const Pairing& pairing) {
    std::vector<std::pair<size_t, const ProfiledPart*>> parts;
    for (const size_t side : {0, 1}) {
        for (const Launch& launch : experiment.launches) {
            if (launch.variant == (side == 0 ? pairing.a : pairing.b) && launch.option_set == pairing.option_set &&
                counts(launch) && launch.profiled && launch.profiled->operations > 0) {
                parts.emplace_back(side, &*launch.profiled);
            }
        }
    }
    return parts;
}

profile::Profile recording_of(const ProfiledPart& part) {
    try {
        return profile::load_profile(part.recording);
    } catch (const Error& error) {
        return {.warnings = {fmt::format("a profile was left out: {}", error.what())}};
    }
}

}  // namespace

std::optional<Explanation> explain(const Experiment& experiment, const Pairing& pairing, RecordingWarnings& warnings,
                                   const RecordingVisitor& visit) {
    Explanation explanation;
    profile::EventTallies events;
    const auto add = [&](size_t side, const ProfiledPart& part, const profile::Profile& recording) {
        add_warnings(warnings, recording);
        const auto samples = recording.samples.find("cpu");
        if (samples == recording.samples.end() || samples->second.empty()) return;
        const profile::Work work = work_of(part, recording);
        profile::add_launch(explanation.costs, recording, "cpu", work);
        profile::add_events(events, recording, work, side == 0);
        ++(side == 0 ? explanation.launches_a : explanation.launches_b);
        if (visit) visit(side, recording, part.range);
    };
    constexpr size_t most_in_memory = 4;
    const auto parts = parts_by_side(experiment, pairing);
    parallel_then_in_order(parts.size(), most_in_memory, [&](size_t i) {
        const auto recording = std::make_shared<profile::Profile>(recording_of(*parts[i].second));
        return [&, i, recording] { add(parts[i].first, *parts[i].second, *recording); };
    });
    if ((explanation.launches_a == 0) != (explanation.launches_b == 0)) {
        warnings.lines.insert(fmt::format("{} has no profile, so its gap cannot be explained",
                                          explanation.launches_a == 0 ? pairing.a : pairing.b));
    }
    if (explanation.launches_a == 0 || explanation.launches_b == 0) return std::nullopt;

    Series cpu = series_of(experiment, pairing, experiment.server ? "cpu_per_op" : "cpu");
    profile::AttributionOptions options{explanation.launches_a, standards_of(experiment).alpha};
    if (!cpu.a.empty()) options.true_total_a = stats::summarize(cpu.a).mean;
    explanation.attribution = profile::attribute(explanation.costs, options);
    explanation.events = profile::compare_events(events, options.false_discovery_rate);
    std::ranges::transform(cpu.b, cpu.a, cpu.b.begin(), std::minus{});
    explanation.total_change = stats::mean_of(cpu.b);
    if (cpu.a.empty())
        explanation.total_change.value = explanation.attribution.total_b - explanation.attribution.total_a;
    return explanation;
}

}  // namespace perfgap::experiment
