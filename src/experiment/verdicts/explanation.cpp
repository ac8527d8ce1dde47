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

// What a JVM cannot record, it says in every recording, after that one's name. Once is enough.
void add_warning(std::set<std::string>& warnings, const std::string& warning) {
    if (warning.ends_with("Ruby does not offer them")) return;  // locks and exceptions, which are asked for by default
    const auto says_the_same = [cause = warning.substr(warning.rfind(':') + 1)](const std::string& other) {
        return other.ends_with(cause);
    };
    const bool is_of_jvm = warning.find(": process ") != std::string::npos;
    if (!is_of_jvm || std::ranges::none_of(warnings, says_the_same)) warnings.insert(warning);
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

std::optional<Explanation> explain(const Experiment& experiment, const Pairing& pairing,
                                   std::set<std::string>& warnings, const RecordingVisitor& visit) {
    Explanation explanation;
    profile::EventTallies events;
    const auto add = [&](size_t side, const ProfiledPart& part, const profile::Profile& recording) {
        for (const std::string& warning : recording.warnings) add_warning(warnings, warning);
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
        warnings.insert(fmt::format("{} has no profile, so its gap cannot be explained",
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
