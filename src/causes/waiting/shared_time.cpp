#include "causes/waiting/shared_time.h"

#include <algorithm>
#include <map>

#include "profile/costs.h"

namespace perfgap::causes {
namespace {

using profile::Sample;

// Several of the kernel's ticks, on which timers without perf events fire.
constexpr int64_t slice_nanoseconds = 20'000'000;
constexpr double slice_seconds = slice_nanoseconds * 1e-9;

// How many threads were busy in each slice of time.
class Load {
public:
    void add(int64_t slice, profile::ThreadId thread, double seconds) {
        // A sample that came late is no sign of several threads.
        double& of_thread = by_thread_[{slice, thread}];
        const double added = std::min(seconds / slice_seconds, 1 - of_thread);
        of_thread += added;
        threads_[slice] += added;
    }
    double at(int64_t slice) const {
        const auto found = threads_.find(slice);
        return found == threads_.end() ? 0 : found->second;
    }

private:
    std::map<std::pair<int64_t, profile::ThreadId>, double> by_thread_;
    std::map<int64_t, double> threads_;
};

int64_t slice_of(const Sample& sample) { return sample.time / slice_nanoseconds; }

// A wait ends at its sample's time. Gives each slice that it spans, with the seconds that lie there.
template <typename Visit>
void for_each_slice(const Sample& wait, profile::TimeRange range, Visit visit) {
    constexpr double longest = 3600;
    const auto length = static_cast<int64_t>(std::min(wait.weight, longest) * 1e9);
    const int64_t begin = std::max(wait.time - length, range.begin), end = std::min(wait.time, range.end);
    for (int64_t from = std::max<int64_t>(begin, 0); from < end;) {
        const int64_t slice = from / slice_nanoseconds, to = std::min(end, (slice + 1) * slice_nanoseconds);
        visit(slice, static_cast<double>(to - std::exchange(from, to)) * 1e-9);
    }
}

}  // namespace

ElapsedSamples share_elapsed_time(const profile::Profile& profile, profile::TimeRange range) {
    const auto is_program = [&](const Sample& sample) {
        return profile.thread(sample.thread).role == profile::ThreadRole::application;
    };
    ElapsedSamples shared;
    Load program, runtime;
    for (const Sample& sample : samples_of(profile, profile::events::cpu)) {
        const profile::ThreadRole role = profile.thread(sample.thread).role;
        if (!range.contains(sample.time) || role == profile::ThreadRole::compiler ||
            role == profile::ThreadRole::profiler) {
            continue;
        }
        (is_program(sample) ? program : runtime).add(slice_of(sample), sample.thread, sample.weight);
        shared.running.push_back(sample);
    }
    std::ranges::copy_if(samples_of(profile, profile::events::lock), std::back_inserter(shared.waiting), is_program);
    for (const Sample& wait : shared.waiting)
        for_each_slice(wait, range, [&](int64_t slice, double seconds) { program.add(slice, wait.thread, seconds); });

    for (Sample& sample : shared.running) {
        const double busy = program.at(slice_of(sample));
        if (is_program(sample)) {
            sample.weight /= std::max(busy, 1.0);
        } else if (sample.weight > 0) {
            sample.weight *= std::clamp((1 - busy) / runtime.at(slice_of(sample)), 0.0, 1.0);
        }
    }
    for (Sample& wait : shared.waiting) {
        double share = 0;
        for_each_slice(wait, range,
                       [&](int64_t slice, double seconds) { share += seconds / std::max(program.at(slice), 1.0); });
        wait.weight = share;
    }
    return shared;
}

}  // namespace perfgap::causes
