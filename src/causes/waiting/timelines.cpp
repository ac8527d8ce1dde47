#include "causes/waiting/timelines.h"

#include <map>

#include "profile/matching.h"

namespace perfgap::causes {
namespace {

using profile::TimeRange;

void widen(TimeRange& range, TimeRange more) {
    range = {std::min(range.begin, more.begin), std::max(range.end, more.end)};
}

void find_last_attempts(std::vector<Timeline::Waiting>& waits) {
    constexpr int64_t at_once = 2'000'000;
    for (size_t next = waits.size(); next-- > 1;) {
        const profile::Wait &earlier = *waits[next - 1].wait, &later = *waits[next].wait;
        if (!earlier.waker && earlier.stack == later.stack && later.begin - earlier.end < at_once)
            waits[next - 1].last_attempt = waits[next].last_attempt;
    }
}

}  // namespace

std::vector<OwnFrames> own_frames_of(const profile::Profile& profile) {
    std::vector<std::optional<bool>> is_own(profile.frames.size());
    std::vector<OwnFrames> stacks(profile.stacks.size());
    for (size_t node = 1; node < stacks.size(); ++node) {
        const profile::Frame& frame = profile.frame(profile.stacks[node].frame);
        std::optional<bool>& known = is_own[index_of(profile.stacks[node].frame)];
        if (!known) known = is_own_method(profile.names[frame.symbol], frame.kind);
        OwnFrames& own = stacks[node] = stacks[index_of(profile.stacks[node].caller)];
        if (*known) {
            own = {own.outermost == NameId::empty ? frame.symbol : own.outermost, frame.symbol};
        } else if (own.innermost != NameId::empty && own.service == NameId::empty) {
            own.service = frame.symbol;
        }
    }
    return stacks;
}

double Timeline::preempted() const { return std::clamp(seconds_of(life) - waited - cpu, 0.0, run_queue); }

std::span<const Timeline::Waiting> Timeline::waits_within(TimeRange range) const {
    const auto first = std::ranges::partition_point(waits, [&](Waiting one) { return one.wait->end <= range.begin; });
    return {first, std::partition_point(first, waits.end(), [&](Waiting one) { return one.wait->begin < range.end; })};
}

size_t Timeline::first_sample_from(int64_t time) const {
    return std::ranges::lower_bound(samples, time, {}, &profile::Sample::time) - samples.begin();
}

Timelines::Timelines(const profile::Profile& profile, std::span<const profile::Sample> cpu, TimeRange range,
                     const std::vector<OwnFrames>& own)
    : by_thread_(profile.threads.size()) {
    std::map<std::tuple<profile::ProcessId, int64_t, uint64_t>, size_t> numbers;
    for (size_t id = 0; id < profile.threads.size(); ++id) {
        const profile::Thread& thread = profile.threads[id];
        if (thread.role != profile::ThreadRole::application || (thread.tid == 0 && thread.virtual_id == 0)) continue;
        const auto [number, is_new] = numbers.try_emplace({thread.process, thread.tid, thread.virtual_id}, all.size());
        if (is_new) all.push_back({static_cast<profile::ThreadId>(id), thread.process});
        by_thread_[id] = number->second;
    }
    const auto seen = [&](profile::ThreadId thread, TimeRange when, profile::StackId stack) -> Timeline* {
        when = overlap(when, range);
        if (!of(thread) || when.end <= when.begin) return nullptr;
        Timeline& line = all[*of(thread)];
        widen(line.life, when);
        if (own[index_of(stack)].innermost != NameId::empty) widen(line.in_own_code, when);
        return &line;
    };
    const std::optional<NameId> profiler = profile.names.find(profile::modules::profiler);
    for (const profile::Sample& sample : cpu) {
        Timeline* line = seen(sample.thread, {sample.time, sample.time + 1}, sample.stack);
        if (line == nullptr) continue;
        line->cpu += sample.weight;
        if (sample.module != profiler) line->samples.push_back(&sample);
    }
    for (const profile::Wait& wait : profile.waits) {
        Timeline* line = seen(wait.thread, range_of(wait), wait.stack);
        if (line == nullptr) continue;
        line->waits.push_back({&wait, &wait});
        line->waited += seconds_of(overlap(range_of(wait), range)) * wait.odds_weight;
    }
    for (const profile::Pause& pause : profile.pauses) {
        if (pause.thread) seen(*pause.thread, range_of(pause), pause.stack);
    }
    for (const profile::ThreadStart& start : profile.thread_starts) {
        if (of(start.thread)) all[*of(start.thread)].start = &start;
    }
    for (const profile::RunQueueTime& time : profile.run_queue) {
        if (const double inside = seconds_of(overlap(range_of(time), range)); inside > 0 && of(time.thread))
            all[*of(time.thread)].run_queue += time.seconds * inside / seconds_of(range_of(time));
    }
    for (Timeline& line : all) {
        std::ranges::stable_sort(line.samples, {}, &profile::Sample::time);
        find_last_attempts(line.waits);
    }
}

}  // namespace perfgap::causes
