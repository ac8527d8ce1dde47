#include "profile/views/stalls.h"

#include <numeric>
#include <set>

#include "profile/idle.h"
#include "profile/views/filter.h"
#include "profile/views/flat.h"

namespace perfgap::profile {
namespace {

bool reaches_into(TimeRange range, int64_t begin, int64_t end) { return end > range.begin && begin < range.end; }

// From the events that have a sample for each wait.
std::vector<Wait> sampled_waits(const Profile& profile) {
    std::vector<Wait> waits;
    for (const auto& [event, kind] : events_of_waits) {
        const auto samples = profile.samples.find(event);
        if (samples == profile.samples.end()) continue;
        for (const Sample& sample : samples->second) {
            const double count = std::max(sample.objects, 1.0);
            waits.push_back({.begin = sample.time - static_cast<int64_t>(1e9 * sample.weight / count),
                             .end = sample.time,
                             .odds_weight = count,
                             .thread = sample.thread,
                             .stack = sample.stack,
                             .kind = kind,
                             .type = sample.type});
        }
    }
    std::ranges::stable_sort(waits, {}, &Wait::end);
    const auto may_be_idle = [](const Wait& wait) { return wait.kind != WaitKind::lock; };
    if (std::ranges::none_of(waits, may_be_idle)) return waits;  // the search looks at every stack
    const IdleWaits idle(profile, waits);
    std::erase_if(waits, [&](const Wait& wait) { return may_be_idle(wait) && idle.contains(wait); });
    return waits;
}

Stall longest_of(std::vector<Stall>& alike) {
    Stall longest = std::ranges::max(alike, {}, &Stall::seconds);
    const auto count_all = [&] {
        return std::accumulate(alike.begin(), alike.end(), 0.0,
                               [](double sum, const Stall& one) { return sum + one.count; });
    };
    longest.count = count_all();
    std::erase_if(alike, [&](const Stall& one) { return reaches_into(longest.time, one.time.begin, one.time.end); });
    constexpr size_t fewest_for_a_median = 3;
    if (alike.size() < fewest_for_a_median) return longest;
    std::ranges::sort(alike, {}, &Stall::seconds);
    double rest_of_half = count_all() / 2;
    longest.usual_seconds =
        std::ranges::find_if(alike, [&](const Stall& one) { return (rest_of_half -= one.count) <= 0; })->seconds();
    return longest;
}

// A lock goes from one waiter to the next, so the one that woke a thread may have waited beside it.
class WaitingLines {
public:
    explicit WaitingLines(const Profile& profile) : by_thread_(profile.threads.size()) {
        for (const Wait& wait : profile.waits) by_thread_[index_of(wait.thread)].push_back(&wait);
    }

    const Wait& first_in_line(const Wait& wait) const {
        const int64_t middle = std::midpoint(wait.begin, wait.end);
        const Wait* first = &wait;
        while (first->waker) {
            const std::vector<const Wait*>& waits = by_thread_[index_of(*first->waker)];
            const auto beside = std::ranges::lower_bound(waits, middle, {}, &Wait::end);
            if (beside == waits.end()) break;
            const Wait& other = **beside;
            if (other.begin > middle || other.end >= first->end || other.kind != wait.kind || other.type != wait.type ||
                !other.waker)
                break;
            first = &other;
        }
        return *first;
    }

private:
    std::vector<std::vector<const Wait*>> by_thread_;
};

}  // namespace

std::vector<Wait> waits_within(const Profile& profile, TimeRange range) {
    if (std::ranges::none_of(profile.processes, &Process::has_waits)) return sampled_waits(profile);
    std::vector<Wait> waits;
    const auto samples = profile.samples.find(events::wall);
    if (samples == profile.samples.end()) return waits;
    std::set<std::pair<ThreadId, StackId>> places;
    for (const Sample& sample : samples->second) {
        if (sample.objects > 0) places.emplace(sample.thread, sample.stack);
    }
    std::ranges::copy_if(profile.waits, std::back_inserter(waits), [&](const Wait& wait) {
        return reaches_into(range, wait.begin, wait.end) && places.contains({wait.thread, wait.stack});
    });
    return waits;
}

std::vector<Stall> find_stalls(const Profile& profile, TimeRange range) {
    const std::vector<NameId> own = own_methods(profile);
    const auto method_of = [&](StackId stack) {
        const bool has_other = own[index_of(stack)] == NameId::empty && stack != StackId::empty;
        return has_other ? profile.frame(profile.node(stack).frame).symbol : own[index_of(stack)];
    };
    const TimeRange whole = time_span(profile);
    std::map<std::pair<NameId, std::optional<WaitKind>>, std::vector<Stall>> places;
    for (const Wait& wait : waits_within(profile, range)) {
        const TimeRange time{std::max(wait.begin, whole.begin), wait.end};
        if (wait.kind == WaitKind::queue && 2 * (time.end - time.begin) > whole.end - whole.begin) continue;
        const NameId method = method_of(wait.stack);
        places[{method, wait.kind}].push_back({.time = time, .name = method, .wait = wait, .count = wait.odds_weight});
    }
    for (const Pause& pause : profile.pauses) {
        if (reaches_into(range, pause.begin, pause.end))
            places[{pause.cause, {}}].push_back({.time = {pause.begin, pause.end}, .name = pause.cause, .count = 1});
    }
    std::vector<Stall> stalls;
    stalls.reserve(places.size());
    const WaitingLines lines(profile);
    for (auto& [place, alike] : places) {
        Stall& stall = stalls.emplace_back(longest_of(alike));
        if (!stall.wait) continue;
        const Wait& first = lines.first_in_line(*stall.wait);
        stall.waker = first.waker;
        stall.waker_method = method_of(first.waker_stack);
    }
    std::ranges::stable_sort(stalls, std::greater{}, &Stall::seconds);
    return stalls;
}

}  // namespace perfgap::profile
