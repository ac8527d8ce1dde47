#include "profile/formats/waits.h"

#include <cmath>

namespace perfgap::profile {
namespace {

// A cut piece has only the name that its thread bears then, so threads are told apart by their numbers.
void join_cut_waits(Profile& profile) {
    std::ranges::stable_sort(profile.waits, {}, &Wait::end);
    std::map<std::tuple<ProcessId, int64_t, uint64_t>, Wait*> unfinished;
    for (Wait& wait : profile.waits) {
        const Thread& thread = profile.thread(wait.thread);
        const std::tuple key(thread.process, thread.tid, thread.virtual_id);
        if (auto entry = unfinished.extract(key)) {
            Wait& piece = *entry.mapped();
            if (piece.end == wait.begin && piece.odds_weight == wait.odds_weight) {
                wait.begin = piece.begin;
                piece.odds_weight = 0;
            }
        }
        if (wait.unfinished) unfinished[key] = &wait;
    }
    std::erase_if(profile.waits, [](const Wait& wait) { return wait.odds_weight == 0; });
}

void add_running_to_wall(const Profile& profile, std::vector<Sample>& wall) {
    const auto cpu = profile.samples.find(events::cpu);
    if (cpu == profile.samples.end()) return;
    for (const Sample& sample : cpu->second) {
        const Thread& thread = profile.thread(sample.thread);
        const bool is_programs = thread.role == ThreadRole::application && (thread.tid != 0 || thread.virtual_id != 0);
        if (is_programs && profile.processes[index_of(thread.process)].has_waits) wall.push_back(sample);
    }
}

// Some formats hold only counts, so the waits of each stack count as many samples as would have fallen in them.
void add_waits_to_wall(const Profile& profile, double interval, std::vector<Sample>& wall) {
    std::vector<double> uncounted(profile.stacks.size(), 0.5);
    for (const Wait& wait : profile.waits) {
        double count = 0, &rest = uncounted[index_of(wait.stack)];
        rest = std::modf(rest + wait.seconds() / interval, &count);
        wall.push_back({.time = wait.end,
                        .weight = wait.seconds(),
                        .count = static_cast<uint32_t>(std::min<double>(count, UINT32_MAX)),
                        .thread = wait.thread,
                        .stack = wait.stack,
                        .type = wait.type,
                        .objects = wait.odds_weight,
                        .chance = 1 / wait.odds_weight});
    }
}

}  // namespace

void Wakes::name_wakers(Profile& profile) const {
    for (const auto& [index, key] : of_waits) {
        const auto wake = by_key.find(key);
        if (wake == by_key.end()) continue;
        Wait& wait = profile.waits[index];
        wait.waker = wake->second.thread;
        wait.waker_stack = wake->second.stack;
        wait.woken = std::clamp(wake->second.time, wait.begin, wait.end);
    }
    for (const auto& [index, key] : of_starts) {
        const auto wake = by_key.find(key);
        if (wake == by_key.end()) continue;
        profile.thread_starts[index].starter = wake->second.thread;
        profile.thread_starts[index].starter_stack = wake->second.stack;
    }
}

void finish_waits(Profile& profile, uint64_t interval_ns) {
    if (std::ranges::none_of(profile.processes, &Process::has_waits)) return;
    join_cut_waits(profile);
    std::vector<Sample>& wall = profile.samples[std::string(events::wall)];
    add_running_to_wall(profile, wall);
    add_waits_to_wall(profile, static_cast<double>(std::max<uint64_t>(interval_ns, 1)) / 1e9, wall);
}

void finish_pauses(Profile& profile) {
    std::ranges::stable_sort(profile.pauses, {}, &Pause::end);
    std::vector<std::vector<const Pause*>> by_process(profile.processes.size());
    for (const Pause& pause : profile.pauses) by_process[index_of(pause.process)].push_back(&pause);
    for (size_t i = 0; i < by_process.size(); ++i) {
        if (!profile.processes[i].has_pauses) continue;
        double longest = 0;
        auto next = by_process[i].begin();
        for (CounterReading& reading : profile.processes[i].counters) {
            for (; next != by_process[i].end() && (*next)->end <= reading.time; ++next)
                longest = std::max(longest, (*next)->seconds());
            reading.totals[std::string(longest_pause_counter)] = longest;
        }
    }
}

}  // namespace perfgap::profile
