#include "causes/waiting/held_up.h"

#include <cctype>
#include <map>

namespace perfgap::causes {
namespace {

using profile::Sample;

// Only one worker of a pool is followed at a time, but the samples of all of them tell better what they do.
void share_within_pools(Trace& trace, const profile::Profile& profile, const Timelines& lines) {
    constexpr int64_t slice = 20'000'000;
    struct Seconds {
        double counted = 0, all = 0;
    };
    std::map<std::pair<profile::ProcessId, std::string>, std::vector<size_t>> pools;
    for (size_t line = 0; line < lines.all.size(); ++line) {
        const Timeline& one = lines.all[line];
        if (one.samples.empty() || !profile.processes[index_of(one.process)].runtime.kind().is_jvm) continue;
        std::string name = profile.names[profile.thread(one.samples.back()->thread).name];
        std::erase_if(name, [](unsigned char letter) { return std::isdigit(letter); });
        pools[{one.process, name}].push_back(line);
    }
    for (const auto& [name, members] : pools) {
        std::map<int64_t, Seconds> slices;
        const auto for_each_sample = [&, &pool = members](auto visit) {
            for (const size_t line : pool) {
                const std::vector<const Sample*>& samples = lines.all[line].samples;
                for (size_t i = 0; i < samples.size(); ++i)
                    visit(slices[samples[i]->time / slice], samples[i]->weight, trace.counted[line].directly[i]);
            }
        };
        for_each_sample(
            [](Seconds& sum, double weight, double times) { sum = {sum.counted + times * weight, sum.all + weight}; });
        for_each_sample(
            [](const Seconds& sum, double, double& times) { times = sum.all > 0 ? sum.counted / sum.all : 0; });
    }
}

// A thread that is taken off its CPU waits for whatever runs instead: the program's other threads, or strangers.
struct Preemption {
    std::vector<double> crowding;  // by timeline, how many times its samples count for that
    double by_strangers = 0;
};

Preemption preemption_of(const Trace& trace, const profile::Profile& profile, const Timelines& lines) {
    double cpu = 0;
    profile::TimeRange span = Timeline{}.life;
    for (const Timeline& line : lines.all) {
        cpu += line.cpu;
        span = {std::min(span.begin, line.life.begin), std::max(span.end, line.life.end)};
    }
    Preemption found;
    double for_all = 0;
    for (size_t number = 0; number < lines.all.size(); ++number) {
        const Timeline& line = lines.all[number];
        const Trace::Counted& counted = trace.counted[number];
        double running = 0;
        for (size_t i = 0; i < line.samples.size(); ++i)
            running += (counted.directly[i] + counted.as_holder[i]) * line.samples[i]->weight;
        const double preempted = running > 0 ? running * line.preempted() / line.cpu : 0;
        const double room = profile.processes[index_of(line.process)].runtime.processors * seconds_of(span) - line.cpu;
        const double others = cpu - line.cpu, each = others > 1e-9 && room > 0 ? preempted / std::max(room, others) : 0;
        found.by_strangers += preempted - each * others;
        found.crowding.push_back(-each);
        for_all += each;
    }
    for (double& times : found.crowding) times += for_all;
    return found;
}

void add_pauses(HeldUp& held, const Trace& trace, const profile::Profile& profile) {
    const NameId collector = profile.names.find(profile::modules::gc).value_or(NameId::empty);
    for (size_t i = 0; i < profile.pauses.size(); ++i) {
        const profile::Pause& pause = profile.pauses[i];
        if (trace.paused[i] <= 0) continue;
        const bool is_called = pause.is_collection && pause.stack != profile::StackId::empty;
        const Delay delay{is_called ? WaitPart::called_collection : WaitPart::safepoint,
                          trace.paused[i],
                          pause.seconds(),
                          1,
                          pause.thread.value_or(profile::ThreadId{}),
                          pause.stack};
        if (is_called || !pause.is_collection) {
            held.delays.push_back(delay);
            continue;
        }
        held.collector_pauses.push_back(delay);
        held.running.push_back({.time = pause.end, .weight = delay.seconds, .module = collector});
        held.running.back().clustering = static_cast<float>(std::min(1.0, 0.001 / pause.seconds()));
    }
}

}  // namespace

HeldUp find_what_held_up(const profile::Profile& profile, std::span<const Sample> cpu, profile::TimeRange range,
                         Goal goal) {
    const std::vector<OwnFrames> own = own_frames_of(profile);
    const Timelines lines(profile, cpu, range, own);
    const profile::IdleWaits idle(profile);
    Trace traced = trace(profile, lines, own, idle, goal);
    if (goal == Goal::run) share_within_pools(traced, profile, lines);
    const Preemption preemption = preemption_of(traced, profile, lines);

    HeldUp held{.delays = std::move(traced.delays)};
    constexpr double least = 1e-9;  // sums of steps do not return to 0 exactly
    for (size_t number = 0; number < lines.all.size(); ++number) {
        const auto& [directly, as_holder] = traced.counted[number];
        const std::vector<const Sample*>& samples = lines.all[number].samples;
        const auto counted = std::ranges::count_if(directly, [](double times) { return times > least; });
        const bool does_the_work = counted > std::ssize(samples) / 10;
        for (size_t i = 0; i < samples.size(); ++i) {
            Sample sample = *samples[i];
            const auto add_delay = [&](WaitPart part, double times) {
                if (times > least)
                    held.delays.push_back({part, times * sample.weight, 0, 0, sample.thread, sample.stack});
            };
            if (!does_the_work) add_delay(WaitPart::vm_lock, as_holder[i]);
            if (!does_the_work) add_delay(WaitPart::crowding, preemption.crowding[number]);
            sample.weight *= directly[i] + (does_the_work ? as_holder[i] + preemption.crowding[number] : 0);
            if (sample.weight > least * samples[i]->weight) held.running.push_back(sample);
        }
    }
    add_pauses(held, traced, profile);
    for (const profile::Wait& wait : profile.waits) {
        if (goal == Goal::run && !idle.contains(wait))
            held.all_waits.push_back({.weight = seconds_of(overlap(range_of(wait), range)) * wait.odds_weight,
                                      .thread = wait.thread,
                                      .stack = wait.stack});
    }
    if (preemption.by_strangers > 0) held.delays.push_back({WaitPart::cpu_queue, preemption.by_strangers});
    return held;
}

}  // namespace perfgap::causes
