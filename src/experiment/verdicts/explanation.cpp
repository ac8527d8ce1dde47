#include "experiment/verdicts/explanation.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/error.h"
#include "base/parallel.h"
#include "profile/load.h"

namespace perfgap::experiment {
namespace {

double cpu_outside(const ProfiledPart& part, const profile::Profile& recording) {
    const profile::Counters counters = profile::counters_within(recording, part.range);
    return counters.contains("cpu") ? std::max(part.cpu_seconds - counters.at("cpu"), 0.0) : 0;
}

profile::Work work_of(const ProfiledPart& part, double unsampled) {
    // A small difference is only the error of reading two clocks, and a process's own start and exit, which takes
    // longer the more memory it has to give back.
    constexpr double least_share = 0.05, start_and_exit = 0.1;
    const bool is_of_others = unsampled > least_share * part.cpu_seconds && unsampled > start_and_exit;
    return {part.range, part.operations, is_of_others ? unsampled : 0};
}

// All that can be compared is asked for by default, so then nobody misses what a runtime does not offer.
bool has_default_events(const profile::Profile& recording) {
    uint32_t asked = 1U << static_cast<unsigned>(recording::Event::wall);  // earlier versions went without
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
            if (notice.code == recording::Notice::Code::misses_parks && !recording.waits.empty()) continue;
            if (!warnings.of_processes.insert(notice.text).second) continue;
        }
        warnings.lines.insert(warning);
    }
}

using PartsBySide = std::vector<std::pair<size_t, const ProfiledPart*>>;  // those of A come first

// Of launches or follow-ups.
template <typename Launches>
PartsBySide parts_by_side(Launches&& launches, const Pairing& pairing) {
    PartsBySide parts;
    for (const size_t side : {0, 1}) {
        for (const auto& launch : launches) {
            if (launch.variant == (side == 0 ? pairing.a : pairing.b) && launch.option_set == pairing.option_set &&
                launch.profiled && launch.profiled->operations > 0) {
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

using WorkVisitor = std::function<void(size_t side, const profile::Profile&, const profile::Work&)>;

causes::Evidence evidence_of(const PartsBySide& parts, const causes::Reading& wanted, RecordingWarnings& warnings,
                             const WorkVisitor& visit) {
    causes::Evidence evidence;
    const auto add = [&](size_t side, const ProfiledPart& part, const profile::Profile& recording) {
        add_warnings(warnings, recording);
        if (samples_of(recording, profile::events::cpu).empty()) return;
        const double outside = cpu_outside(part, recording);
        const profile::Work work = work_of(part, outside);
        if (side == 0) evidence.unseen_a += (outside - work.unsampled) / part.operations;
        add_launch(evidence, recording,
                   {.work = work,
                    .is_a = side == 0,
                    .waiting = wanted.waiting,
                    .held = wanted.held,
                    .counts_objects = wanted.counts_objects});
        visit(side, recording, work);
    };
    constexpr size_t most_in_memory = 4;
    parallel_then_in_order(parts.size(), most_in_memory, [&](size_t i) {
        const auto recording = std::make_shared<profile::Profile>(recording_of(*parts[i].second));
        return [&, i, recording] { add(parts[i].first, *parts[i].second, *recording); };
    });
    return evidence;
}

std::optional<causes::Round> round_of(causes::Evidence evidence, const Series& cpu) {
    if (evidence.launches(0) == 0 || evidence.launches(1) == 0) return std::nullopt;
    profile::RulerOptions options{evidence.launches_a};
    options.unseen_a = evidence.unseen_a / static_cast<double>(evidence.launches_a);
    if (!cpu.a.empty()) options.true_total_a = stats::summarize(cpu.a).mean;
    profile::Ruler ruler = make_ruler(evidence.costs, options);
    return causes::Round{std::move(evidence), std::move(ruler)};
}

std::optional<causes::WaitingWanted> waiting_for(const Series& subject) {
    const std::string& metric = subject.metric;
    if (metric == "wall" || metric == "time_to_ready") return {{causes::Goal::run}};
    if (metric == "latency_p99") return {{causes::Goal::requests, 0.3 * std::abs(gap_in(subject).value)}};
    if (metric == "throughput" || metric == "latency") return {{causes::Goal::requests}};
    return std::nullopt;
}

causes::HeldWanted held_for(const Series& subject) {
    if (subject.metric == "peak_rss") return causes::HeldWanted::at_peak;
    return subject.metric == "live_heap" ? causes::HeldWanted::live : causes::HeldWanted::none;
}

}  // namespace

std::optional<Explanation> explain(const Experiment& experiment, const Pairing& pairing, const Series& subject,
                                   RecordingWarnings& warnings, const RecordingVisitor& visit) {
    const causes::Reading wanted{.waiting = waiting_for(subject),
                                 .held = held_for(subject),
                                 .counts_objects = subject.metric.starts_with("allocated_objects")};
    const bool is_of_start = subject.metric == "time_to_ready";
    const auto is_wanted = [&](const FollowUp& launch) { return launch.is_of_start() == is_of_start; };
    const PartsBySide followed = parts_by_side(std::views::filter(experiment.follow_ups, is_wanted), pairing);
    profile::EventTallies events;
    causes::Evidence evidence =
        evidence_of(is_of_start ? followed : parts_by_side(std::views::filter(experiment.launches, counts), pairing),
                    wanted, warnings, [&](size_t side, const profile::Profile& recording, const profile::Work& work) {
                        add_events(events, recording, work, side == 0);
                        if (visit) visit(side, recording, work.range);
                    });
    if ((evidence.launches(0) == 0) != (evidence.launches(1) == 0)) {
        warnings.lines.insert(fmt::format("{} has no profile, so its gap cannot be explained",
                                          evidence.launches(0) == 0 ? pairing.a : pairing.b));
    }
    const Series cpu =
        is_of_start ? Series{} : series_of(experiment, pairing, experiment.is_per_operation() ? "cpu_per_op" : "cpu");
    std::optional<causes::Round> natural = round_of(std::move(evidence), cpu);
    if (!natural) return std::nullopt;
    evidence = evidence_of(is_of_start || wanted.held != causes::HeldWanted::none ? PartsBySide() : followed, wanted,
                           warnings, [](auto&&...) {});
    return Explanation{std::move(*natural), round_of(std::move(evidence), cpu), std::move(events), gap_in(cpu)};
}

}  // namespace perfgap::experiment
