#include "experiment/verdicts/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace perfgap::experiment {
namespace {

// What the launches of one variant under one option set showed.
struct Conduct {
    std::string name;
    int launches = 0;
    std::map<Doubt, int> doubts;
    std::set<std::string> failure_signs;

    int count(Doubt doubt) const { return doubts.contains(doubt) ? doubts.at(doubt) : 0; }
    bool mostly(Doubt doubt) const { return 2 * count(doubt) > launches; }
};

Conduct conduct_of(const Experiment& experiment, const std::string& variant, const std::string& option_set) {
    Conduct conduct{option_set.empty() ? variant : fmt::format("{} [{}]", variant, option_set)};
    for (const Launch& launch : experiment.launches) {
        if (launch.variant != variant || launch.option_set != option_set) continue;
        conduct.failure_signs.insert(launch.failure_signs.begin(), launch.failure_signs.end());
        if (launch.discarded) continue;
        ++conduct.launches;
        for (const Doubt doubt : launch.doubts) ++conduct.doubts[doubt];
    }
    return conduct;
}

std::array<Conduct, 2> conduct_of(const Experiment& experiment, const Pairing& pairing) {
    return {conduct_of(experiment, pairing.b, pairing.option_set),
            conduct_of(experiment, pairing.a, pairing.option_set)};
}

std::string failure_of(const Conduct& side, const Conduct& other) {
    if (const int invalid = side.count(Doubt::too_many_errors); invalid > 0) {
        return fmt::format("over 1% of the requests failed in {} of {} launches of {}", invalid, side.launches,
                           side.name);
    }
    for (const std::string& sign : side.failure_signs) {
        if (!other.failure_signs.contains(sign))
            return fmt::format("{} failed with {}, and {} did not", side.name, sign, other.name);
    }
    return {};
}

std::string rate_of(const Experiment& experiment, const Conduct& side) {
    if (experiment.metric_was_named || !side.mostly(Doubt::reports_rate)) return {};
    return fmt::format(
        "{} reports a rate, so it may run for a fixed time, and its wall time does not tell how much work it did; "
        "if its work is fixed, give --metric wall",
        side.name);
}

// Empty if nothing about this side keeps a gate from passing.
std::string doubt_of(const Experiment& experiment, const Conduct& side, const Conduct& other) {
    if (!side.failure_signs.empty()) return fmt::format("both sides ran into {}", *side.failure_signs.begin());
    if (side.count(Doubt::some_errors) > 0) return fmt::format("over 0.1% of the requests to {} failed", side.name);
    if (side.mostly(Doubt::options_unused)) return side.name + " started no JVM to take its options";
    if (side.mostly(Doubt::build_unused)) return side.name + " ran no code of its own build";
    if (side.mostly(Doubt::left_running) && !other.mostly(Doubt::left_running))
        return side.name + " left a process running, whose work was not waited for";
    if (experiment.metric_was_named) return {};
    if (side.mostly(Doubt::load_generator_saturated)) {
        return fmt::format(
            "the load generator limited the throughput of {}; give it more CPUs, or use --metric "
            "cpu_per_op",
            side.name);
    }
    if (side.mostly(Doubt::unequal_loads)) return "the loads that ran side by side ended at different times";
    if (side.mostly(Doubt::warm_up_ran_out)) return side.name + " had not settled when its warm-up ran out";
    return rate_of(experiment, side);
}

std::string failure_of_either(const Conduct& b, const Conduct& a) {
    const std::string of_b = failure_of(b, a);
    return of_b.empty() ? failure_of(a, b) : of_b;
}

}  // namespace

std::string failure_in(const Experiment& experiment, const Pairing& pairing) {
    return flaw_in(experiment, pairing, false);
}

std::string flaw_in(const Experiment& experiment, const Pairing& pairing, bool wall_may_be_fixed) {
    const auto [b, a] = conduct_of(experiment, pairing);
    const std::string failure = failure_of_either(b, a);
    return !failure.empty() || !wall_may_be_fixed ? failure
                                                  : rate_of(experiment, b.mostly(Doubt::reports_rate) ? b : a);
}

std::string crowding_in(const Experiment& experiment, const Pairing& pairing, const Series& speed) {
    std::array<std::vector<double>, 2> wanted, slowed;
    double cpus = 0, used = 0;
    for (const Launch& launch : experiment.launches) {
        const bool is_b = launch.variant == pairing.b;
        if (!counts(launch) || launch.cpus_wanted <= 0 || launch.option_set != pairing.option_set ||
            (!is_b && launch.variant != pairing.a))
            continue;
        cpus = launch.machine.cpus;
        used += launch.cpus_used;
        const double alone = std::min(launch.cpus_wanted, cpus);
        wanted[is_b ? 1 : 0].push_back(alone);
        slowed[is_b ? 1 : 0].push_back(-std::log(1 - std::max(alone - launch.cpus_used, 0.0) / std::max(alone, 1.0)));
    }
    // Threads that wake together also queue where the other side leaves the CPUs idle, and would do so alone.
    if (wanted[0].empty() || wanted[1].empty() || used < 0.5 * cpus * static_cast<double>(wanted[0].size())) return {};
    const double of_a = stats::summarize(wanted[0]).mean, of_b = stats::summarize(wanted[1]).mean;
    const stats::Estimate hidden = stats::difference(stats::mean_of(slowed[0]), stats::mean_of(slowed[1]));
    const double seen = std::log(stats::summarize(speed.b).mean / stats::summarize(speed.a).mean);
    if (of_a + of_b <= cpus || std::abs(hidden.value) < std::max(0.15, std::abs(seen) / 2) ||
        !(hidden.p_value() < 0.05))
        return {};
    return fmt::format(
        "side by side, {} wanted {:.1f} of the {} CPUs and {} {:.1f}, so {} was slowed down more; run them one at a "
        "time",
        pairing.a, of_a, cpus, pairing.b, of_b, hidden.value > 0 ? pairing.b : pairing.a);
}

std::vector<Obstacle> obstacles_in(const Experiment& experiment) {
    std::vector<Obstacle> obstacles;
    for (const Pairing& pairing : pairings_of(experiment)) {
        const auto [b, a] = conduct_of(experiment, pairing);
        if (const std::string failure = failure_of_either(b, a); !failure.empty()) obstacles.push_back({failure, true});
        for (const std::string& doubt : {doubt_of(experiment, b, a), doubt_of(experiment, a, b)}) {
            if (!doubt.empty()) obstacles.push_back({doubt});
        }
    }
    for (const auto& [name, benchmark] : experiment.benchmarks) {
        if (benchmark.sides.size() < experiment.variants.size() &&
            benchmark.sides.contains(experiment.variants[0].name))
            obstacles.push_back({fmt::format("the benchmark {} is gone", name)});
    }
    for (const std::string& side : experiment.failed_sides) obstacles.push_back({"a launch of " + side + " failed"});
    for (const std::string& shortfall : experiment.shortfalls) obstacles.push_back({shortfall});
    return obstacles;
}

}  // namespace perfgap::experiment
