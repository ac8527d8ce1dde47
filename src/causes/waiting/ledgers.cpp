#include "causes/waiting/ledgers.h"

#include "causes/waiting/held_up.h"
#include "causes/waiting/shared_time.h"

namespace perfgap::causes {
namespace {

using profile::Costs;
using profile::Sample;

// In Sample::age, which CPU samples do not use: a profile has no name for the module.
constexpr uint32_t called_mark = UINT32_MAX;

void append(Costs::Launch& launch, Costs::Launch more, std::optional<NameId> module, bool are_waits) {
    for (Costs::Entry& entry : more.entries) {
        entry.module = module.value_or(entry.module);
        if (are_waits) entry.cost.waited = entry.cost.sum;
        launch.entries.push_back(entry);
    }
}

// A wait that was timed is as exact as a sample every millisecond would make it.
Sample sample_of(const Delay& delay, double weight) {
    const double clustering = 1 - delay.chance + std::min(1.0, 0.001 / std::max(delay.length, delay.seconds));
    return {.weight = weight,
            .thread = delay.thread,
            .stack = delay.stack,
            .type = delay.holder,
            .clustering = static_cast<float>(std::min(clustering, 1.0))};
}

class DelayReader {
public:
    DelayReader(Costs& costs, profile::CostReader& reader, double operations)
        : costs_(costs), reader_(reader), work_{.operations = operations} {}

    template <typename WeightOf>
    void add(Costs::Launch& launch, std::span<const Delay> delays, WeightOf weight_of, std::string_view module = "") {
        std::array<std::vector<Sample>, part_count> by_part;
        for (const Delay& delay : delays) {
            if (const double weight = weight_of(delay); weight > 0)
                by_part[static_cast<size_t>(delay.part)].push_back(sample_of(delay, weight));
        }
        for (size_t part = 0; part < part_count; ++part) {
            if (by_part[part].empty()) continue;
            const NameId name = costs_.names.intern(module.empty() ? module_of(static_cast<WaitPart>(part)) : module);
            append(launch, reader_.read(by_part[part], work_), name, true);
        }
    }

private:
    Costs& costs_;
    profile::CostReader& reader_;
    profile::Work work_;
};

void add_shared(Launches& launches, Costs& costs, profile::CostReader& reader, const profile::Profile& profile,
                const profile::Work& work) {
    const auto [running, waiting] = share_elapsed_time(profile, work.range);
    Costs::Launch& launch = launches.emplace_back(reader.read(running, work));
    append(launch, reader.read(waiting, {.operations = work.operations}), costs.names.intern(module_of(WaitPart::lock)),
           true);
}

}  // namespace

std::vector<Sample> with_called_collections(const profile::Profile& profile) {
    std::vector<std::vector<const profile::Pause*>> called(profile.processes.size());
    bool has_any = false;
    for (const profile::Pause& pause : profile.pauses) {
        if (!pause.is_collection || pause.stack == profile::StackId::empty) continue;
        called[index_of(pause.process)].push_back(&pause);
        has_any = true;
    }
    if (!has_any) return {};
    const std::optional<NameId> collector = profile.names.find(profile::modules::gc);
    const std::span<const Sample> cpu = samples_of(profile, profile::events::cpu);
    std::vector<Sample> samples(cpu.begin(), cpu.end());
    for (Sample& sample : samples) {
        if (sample.module != collector) continue;
        const auto& pauses = called[index_of(profile.thread(sample.thread).process)];
        const auto pause = std::ranges::lower_bound(pauses, sample.time, {}, &profile::Pause::end);
        if (pause == pauses.end() || (*pause)->begin > sample.time) continue;
        sample.stack = (*pause)->stack;
        sample.age = called_mark;
    }
    return samples;
}

Costs::Launch read_with_parts(Costs& costs, profile::CostReader& reader, std::span<const Sample> samples,
                              const profile::Work& work) {
    const auto is_called = [](const Sample& sample) { return sample.age == called_mark; };
    if (std::ranges::none_of(samples, is_called)) return reader.read(samples, work);
    std::vector<Sample> called, others;
    std::ranges::partition_copy(samples, std::back_inserter(called), std::back_inserter(others), is_called);
    Costs::Launch launch = reader.read(others, work);
    append(launch, reader.read(called, {work.range, work.operations}),
           costs.names.intern(module_of(WaitPart::called_collection)), false);
    return launch;
}

std::vector<Sample> add_waiting(WaitingLedgers& ledgers, Costs& costs, profile::CostReader& reader,
                                const profile::Profile& profile, std::span<const Sample> cpu, const profile::Work& work,
                                const WaitingWanted& wanted) {
    if (wanted.goal == Goal::run) add_shared(ledgers.shared, costs, reader, profile, work);
    const bool is_whole = ledgers.held_up.size() + 1 == costs.launches.size();
    if (!is_whole || !std::ranges::all_of(profile.processes, &profile::Process::has_waits)) {
        for (Launches* launches : {&ledgers.held_up, &ledgers.holders, &ledgers.stalls, &ledgers.all_waits})
            launches->clear();
        return {};
    }
    const HeldUp held = find_what_held_up(profile, cpu, work.range, wanted.goal);
    std::vector<Sample> delays, with_holders;
    double in_io = 0;
    for (const Delay& delay : held.delays) {
        delays.push_back(sample_of(delay, delay.seconds));
        if (delay.holder != NameId::empty) with_holders.push_back(delays.back());
        if (delay.part == WaitPart::io || delay.part == WaitPart::queue) in_io += delay.seconds;
    }
    // Other processes that a thread waited for are in its waits.
    const double unsampled = wanted.goal == Goal::run ? std::max(work.unsampled - in_io, 0.0) : 0;
    const profile::Work whole{.operations = work.operations};
    DelayReader adder(costs, reader, work.operations);
    adder.add(
        ledgers.held_up.emplace_back(read_with_parts(costs, reader, held.running, {{}, work.operations, unsampled})),
        held.delays, [](const Delay& delay) { return delay.seconds; });
    append(ledgers.holders.emplace_back(), reader.read(with_holders, whole, &Sample::type), std::nullopt, true);
    append(ledgers.all_waits.emplace_back(), reader.read(held.all_waits, whole), std::nullopt, true);
    if (wanted.shortest_stall > 0) {
        const auto weight_of = [&](const Delay& delay) {
            return delay.length >= wanted.shortest_stall ? delay.seconds * delay.length : 0;
        };
        adder.add(ledgers.stalls.emplace_back(), held.delays, weight_of);
        adder.add(ledgers.stalls.back(), held.collector_pauses, weight_of, profile::modules::gc);
    }
    return delays;
}

void add_pauses(WaitingLedgers& ledgers, const profile::Profile& profile, const profile::Work& work) {
    std::map<std::string, PauseTally>& tallies = ledgers.pauses.emplace_back();
    const bool is_under_load = work.operations != 1 && work.range.begin != profile::TimeRange{}.begin;
    const double each = is_under_load ? 1 / seconds_of(work.range) : 1;
    for (const profile::Pause& pause : profile.pauses) {
        if (!work.range.contains(pause.end)) continue;
        PauseTally& tally = tallies[profile.names[pause.cause]];
        tally = {tally.count + each, tally.seconds + each * pause.seconds(), pause.is_collection};
    }
}

Launches with_usual_cpu_queue(Launches held_up, size_t launches_a, const Names& names) {
    const std::optional<NameId> queue = names.find(module_of(WaitPart::cpu_queue)),
                                collector = names.find(profile::modules::gc);
    const auto is_running = [&](const Costs::Entry& entry) {
        return entry.cost.waited == 0 && entry.module != collector;
    };
    std::array<double, 2> running{}, queued{};
    for (size_t launch = 0; launch < held_up.size(); ++launch) {
        for (const Costs::Entry& entry : held_up[launch].entries) {
            if (is_running(entry)) running[launch < launches_a ? 0 : 1] += entry.cost.sum;
            if (entry.module == queue) queued[launch < launches_a ? 0 : 1] += entry.cost.sum;
        }
    }
    if (running[0] <= 0 || running[1] <= 0) return held_up;
    const double usual = std::min(queued[0] / running[0], queued[1] / running[1]);
    for (Costs::Launch& launch : held_up) {
        double moved = 0;
        for (Costs::Entry& entry : launch.entries) {
            if (!is_running(entry)) continue;
            moved += entry.cost.sum * usual;
            entry.cost = {entry.cost.sum * (1 + usual), entry.cost.squares * (1 + usual) * (1 + usual)};
        }
        const auto rest = std::ranges::find(launch.entries, queue, &Costs::Entry::module);
        if (rest != launch.entries.end()) rest->cost.waited = rest->cost.sum -= moved;
    }
    return held_up;
}

}  // namespace perfgap::causes
