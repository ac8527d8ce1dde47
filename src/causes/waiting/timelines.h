#pragma once

#include <optional>
#include <span>
#include <vector>

#include "profile/profile.h"

namespace perfgap::causes {

// What each stack of a profile has of the program's own methods.
struct OwnFrames {
    NameId outermost{}, innermost{};
    NameId service{};  // what the innermost calls
};

std::vector<OwnFrames> own_frames_of(const profile::Profile& profile);

// One of the program's threads within a range of time, under all the names that it had.
struct Timeline {
    struct Waiting {
        const profile::Wait* wait = nullptr;
        // A wait that times out is often tried again at once. This is the attempt that ended the series.
        const profile::Wait* last_attempt = nullptr;
    };

    profile::ThreadId thread{};
    profile::ProcessId process{};
    std::vector<Waiting> waits;
    std::vector<const profile::Sample*> samples;  // of CPU time, in order
    profile::TimeRange life{INT64_MAX, INT64_MIN};
    profile::TimeRange in_own_code{INT64_MAX, INT64_MIN};  // from the first sign of that to the last
    const profile::ThreadStart* start = nullptr;
    double cpu = 0, waited = 0, run_queue = 0;

    // The time for which it was taken off its CPU. The rest of `run_queue` lies within its waits.
    double preempted() const;
    std::span<const Waiting> waits_within(profile::TimeRange range) const;
    size_t first_sample_from(int64_t time) const;
};

class Timelines {
public:
    Timelines(const profile::Profile& profile, std::span<const profile::Sample> cpu, profile::TimeRange range,
              const std::vector<OwnFrames>& own);

    std::optional<size_t> of(std::optional<profile::ThreadId> thread) const {
        return thread ? by_thread_[index_of(*thread)] : std::nullopt;
    }

    std::vector<Timeline> all;

private:
    std::vector<std::optional<size_t>> by_thread_;
};

inline profile::TimeRange overlap(profile::TimeRange one, profile::TimeRange other) {
    return {std::max(one.begin, other.begin), std::min(one.end, other.end)};
}

// 0 for a range that is empty.
inline double seconds_of(profile::TimeRange range) {
    return range.end > range.begin ? static_cast<double>(range.end - range.begin) / 1e9 : 0;
}

template <typename Span>
profile::TimeRange range_of(const Span& span) {
    return {span.begin, span.end};
}

}  // namespace perfgap::causes
