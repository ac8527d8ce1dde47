#include "profile/views/leaks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "profile/views/held.h"
#include "recording/format.h"

namespace perfgap::profile {
namespace {

using recording::Event;

constexpr std::array followed_events{Event::live, Event::direct, Event::threads, Event::classes, Event::unfreed};
constexpr int64_t one_second = 1'000'000'000;

double seconds_between(int64_t from, int64_t to) { return static_cast<double>(to - from) / one_second; }

// In bytes, or about so many in Ruby.
using Allocations = std::vector<std::pair<int64_t, double>>;

Allocations allocations_of(const Process& process) {
    constexpr double bytes_of_object = 40;
    Allocations totals;
    for (const auto& [time, counters] : process.counters) {
        if (const auto bytes = counters.find("allocated"); bytes != counters.end()) {
            totals.emplace_back(time, bytes->second);
        } else if (const auto objects = counters.find("allocated_objects"); objects != counters.end()) {
            totals.emplace_back(time, objects->second * bytes_of_object);
        }
    }
    return totals;
}

double allocated_by(const Allocations& totals, int64_t time) {
    const auto after = std::ranges::upper_bound(totals, time, {}, &Allocations::value_type::first);
    return after == totals.begin() ? 0 : std::prev(after)->second;
}

// When a process all but ceased to allocate, or else `end`. What it does to shut down is left out.
int64_t start_of_idleness(const Allocations& totals, int64_t end) {
    constexpr double most_idle_rate = 256 << 10;
    const auto rate = [&](int64_t from, int64_t to) {
        return (allocated_by(totals, to) - allocated_by(totals, from)) / seconds_between(from, to);
    };
    const int64_t last = end - one_second / 4;
    for (size_t i = totals.size(); i-- > 1;) {
        const int64_t time = totals[i].first;
        if (time >= last || rate(time, last) > most_idle_rate) continue;
        const double busy = std::max(10 * rate(time, last), rate(totals.front().first - 1, last) / 50);
        if (rate(totals[i - 1].first, time) > busy && rate(time - one_second, time) > busy) return time;
    }
    return end;
}

// What one snapshot tells of its process.
struct Watch {
    const LiveSnapshot* snapshot = nullptr;
    int64_t begin = 0, end = 0;
    int64_t busy_end = 0;  // from then on it was idle, or nothing is known of what it made
    int64_t deaths_until = std::numeric_limits<int64_t>::max();
    bool is_examined = false;
    Allocations allocations;
};

Watch watch_of(const Profile& profile, const LiveSnapshot& snapshot, Event event) {
    const Process& process = profile.processes[index_of(snapshot.process)];
    Watch watch{.snapshot = &snapshot, .begin = snapshot.time - 1, .end = snapshot.time};
    if (!process.counters.empty()) watch.begin = std::min(watch.begin, process.counters.front().time);
    int64_t newest = watch.begin;
    for (const Sample& sample : held_in(snapshot, event)) {
        watch.begin = std::min(watch.begin, sample.time);
        newest = std::max(newest, sample.time);
    }
    const bool is_recent = snapshot.examined > watch.begin + (watch.end - watch.begin) / 3 * 2;
    watch.is_examined = is_recent || event == Event::threads;
    if (is_recent && event != Event::threads) watch.end = snapshot.examined;
    watch.allocations = allocations_of(process);
    watch.busy_end = start_of_idleness(watch.allocations, watch.end);
    if (!watch.is_examined && event == Event::live) watch.busy_end = std::min(watch.busy_end, newest + 1);
    watch.busy_end = std::max(watch.busy_end, watch.begin + 1);
    return watch;
}

using Watches = std::map<ProcessId, Watch>;

struct SiteSamples {
    std::vector<const Sample*> kept;
    std::vector<const Death*> dead;
};

class LeakFinder {
public:
    LeakFinder(const Profile& profile, std::span<const uint8_t> ownership, uint32_t min_age, double z)
        : profile_(profile), ownership_(ownership), min_age_(min_age), z_(z), site_nodes_(profile.stacks.size()) {
        for (size_t node = 1; node < site_nodes_.size(); ++node) {
            const StackId outer = site_nodes_[index_of(profile.stacks[node].caller)], own = static_cast<StackId>(node);
            site_nodes_[node] = outer == StackId::empty || standing_of(own) >= standing_of(outer) ? own : outer;
        }
    }

    void add_sites(Event event, const Watches& last, const Watches& before_exit, std::vector<LeakSite>& sites) const {
        std::map<Place, LeakSite> found;
        for (const auto& [place, samples] : samples_by_site(event, last)) found[place] = site_of(event, samples, last);
        // What a local variable of `main` held, or a server that has been stopped, is gone by the last collection.
        for (const auto& [place, samples] : samples_by_site(event, before_exit)) {
            const auto left = found.find(place);
            if (left != found.end() && !is_remnant(left->second, samples, before_exit)) continue;
            LeakSite site = site_of(event, samples, before_exit);
            double garbage = 0;
            for (const Death* death : samples.dead) garbage += death->sample.weight;
            site.freed_at_exit = true;
            if (site.grows() || (site.may_grow() && garbage < site.held.weight / 4)) found[place] = std::move(site);
        }
        for (auto& [place, site] : found) {
            if (event == Event::unfreed && !is_native_site(site, sites)) continue;
            // Every program has a few classes and threads.
            if (event == Event::live || site.growth.rate || site.held.weight >= 1 << 20)
                sites.push_back(std::move(site));
        }
    }

private:
    using Place = std::tuple<NameId, NameId, uint32_t>;

    uint8_t rank_of(StackId node) const { return ownership_[index_of(profile_.node(node).frame)]; }
    // A native method has no line to change, but its caller has.
    std::pair<uint8_t, bool> standing_of(StackId node) const { return {rank_of(node), frame_at(node).line != 0}; }
    ProcessId process_of(const Sample& sample) const { return profile_.thread(sample.thread).process; }

    Frame frame_at(StackId node) const {
        return node == StackId::empty ? Frame{} : profile_.frame(profile_.node(node).frame);
    }

    Place place_of(const Sample& sample) const {
        const Frame frame = frame_at(site_nodes_[index_of(sample.stack)]);
        return {frame.symbol, frame.library, frame.line};
    }

    NameId caller_of(const Sample& sample) const {
        const StackId site = site_nodes_[index_of(sample.stack)];
        StackId node = site;
        while (node != StackId::empty && frame_at(node).symbol == frame_at(site).symbol)
            node = site_nodes_[index_of(profile_.node(node).caller)];
        return node != StackId::empty && rank_of(node) == rank_of(site) ? frame_at(node).symbol : NameId::empty;
    }

    bool is_of_main_thread(const Sample& sample) const {
        const Thread& thread = profile_.thread(sample.thread);
        return profile_.names[thread.name] == "main" || thread.tid == profile_.processes[index_of(thread.process)].pid;
    }

    // The runtime's own records grow a little for as long as it warms up. Objects and buffers have their own sites.
    bool is_native_site(const LeakSite& site, std::span<const LeakSite> others) const {
        const std::string& library = profile_.names[site.main_type];
        const bool is_runtimes = library == "libjvm" || library.starts_with("libj9prt") || library == "libruby";
        const double added = site.growth.rate ? site.growth.rate->low * site.growth.seconds : site.held.weight;
        if (is_runtimes && (site.frame.kind == FrameKind::native || added < 1 << 20)) return false;
        return !is_runtimes || std::ranges::none_of(others, [&](const LeakSite& other) {
            const bool is_from_malloc = other.event != Event::live || library == "libruby";
            return is_from_malloc && other.frame.symbol == site.frame.symbol && other.frame.line == site.frame.line &&
                   other.held.weight > site.held.weight / 3;
        });
    }

    bool is_remnant(const LeakSite& left, const SiteSamples& before, const Watches& watches) const {
        const Watch& watch = watches.at(process_of(*before.kept.front()));
        return left.births.back().first < seconds_between(watch.begin, watch.end) / 2;
    }

    std::map<Place, SiteSamples> samples_by_site(Event event, const Watches& watches) const {
        std::map<Place, SiteSamples> sites;
        for (const auto& [process, watch] : watches) {
            for (const Sample& sample : held_in(*watch.snapshot, event)) {
                if (sample.time < watch.end && (event != Event::live || sample.age >= min_age_))
                    sites[place_of(sample)].kept.push_back(&sample);
            }
        }
        for (const Death& death : profile_.deaths) {
            const auto watch = watches.find(process_of(death.sample));
            if (death.event != event || watch == watches.end() || death.found >= watch->second.deaths_until) continue;
            if (const auto site = sites.find(place_of(death.sample)); site != sites.end())
                site->second.dead.push_back(&death);
        }
        return sites;
    }

    History history_of(const SiteSamples& samples, const Watches& watches, int64_t Watch::* end) const {
        History history;
        double bytes = 0;
        const auto add = [&](std::vector<Life>& lives, const Sample& sample, int64_t found) {
            const Watch& watch = watches.at(process_of(sample));
            const double seconds = seconds_between(watch.begin, watch.*end);
            if (sample.time < watch.begin || sample.time >= watch.*end) return;
            lives.push_back({seconds_between(watch.begin, sample.time) / seconds, sample.weight * sample.chance,
                             tally_of(sample), seconds_between(sample.time, found) / seconds});
            history.seconds += seconds * sample.weight;
            bytes += sample.weight;
        };
        for (const Sample* sample : samples.kept) add(history.kept, *sample, sample->time);
        for (const Death* death : samples.dead) add(history.dead, death->sample, death->found);
        history.seconds /= std::max(bytes, 1.0);
        const Watch& of_newest = watches.at(process_of(*samples.kept.back()));
        for (int step = 0; step <= work_steps; ++step) {
            const int64_t time = of_newest.begin + (of_newest.*end - of_newest.begin) / work_steps * step;
            history.work[step] = allocated_by(of_newest.allocations, time);
        }
        return history;
    }

    // A leak rests while its server does. So does start-up, which is short, or the work of the main thread.
    Growth growth_of(const SiteSamples& samples, const Watches& watches) const {
        const History whole = history_of(samples, watches, &Watch::end);
        const Growth growth = judge_growth(whole, z_);
        if (growth.is_leak()) return growth;
        const History busy = history_of(samples, watches, &Watch::busy_end);
        if (busy.seconds == whole.seconds) return growth;
        const Growth while_busy = judge_growth(busy, z_);
        const auto of_main_thread =
            std::ranges::count_if(samples.kept, [&](const Sample* sample) { return is_of_main_thread(*sample); });
        const bool serves = 2 * of_main_thread < std::ssize(samples.kept) && while_busy.seconds >= 4;
        const bool is_suspect = while_busy.is_leak() || while_busy.pattern == Pattern::unclear;
        return is_suspect && (serves || busy.seconds > whole.seconds * 2 / 3) ? while_busy : growth;
    }

    template <typename Key>
    static Key heaviest(const std::map<Key, double>& bytes) {
        return std::ranges::max_element(bytes, {}, &std::pair<const Key, double>::second)->first;
    }

    LeakSite site_of(Event event, const SiteSamples& samples, const Watches& watches) const {
        LeakSite site{.frame = frame_at(site_nodes_[index_of(samples.kept.front()->stack)]),
                      .event = event,
                      .growth = growth_of(samples, watches)};
        std::map<NameId, double> by_type, by_caller;
        std::map<ProcessId, double> by_process;
        for (const Sample* sample : samples.kept) {
            const double born = seconds_between(watches.at(process_of(*sample)).begin, sample->time);
            site.held += tally_of(*sample);
            site.objects += sample->objects;
            site.held_by_age[sample->age] += tally_of(*sample);
            site.births.emplace_back(born, sample->weight);
            by_type[sample->type] += sample->weight;
            site.shapes[{sample->type, std::llround(sample->weight * sample->chance / 8) * 8}] += sample->weight;
            by_process[process_of(*sample)] += sample->weight;
            // Start-up may have called it for more than a leak has yet.
            by_caller[caller_of(*sample)] += sample->weight * (site.growth.is_leak() ? born * born : 1);
        }
        std::ranges::sort(site.births);
        site.main_type = heaviest(by_type);
        site.caller = heaviest(by_caller);
        site.process = heaviest(by_process);
        site.processes = by_process.size();
        site.is_examined = watches.at(site.process).is_examined;
        return site;
    }

    const Profile& profile_;
    std::span<const uint8_t> ownership_;
    uint32_t min_age_;
    double z_;
    std::vector<StackId> site_nodes_;  // by node
};

// By the weight of a typical sample of a small object.
double least_rate_of(const Profile& profile, double seconds) {
    std::vector<double> weights;
    for (const Sample& sample : held_at_end(profile, Event::live)) {
        if (sample.chance < 0.5) weights.push_back(sample.weight);
    }
    std::ranges::sort(weights);
    const double typical = weights.empty() ? recording::default_alloc_interval : weights[weights.size() / 2];
    return 2 * std::max(least_samples_of_leak * typical, least_bytes_of_leak) / seconds;
}

void describe_watches(const Profile& profile, const Watches& watches, Leaks& leaks) {
    leaks.idle_seconds = std::numeric_limits<double>::infinity();
    for (const auto& [process, watch] : watches)
        leaks.seconds = std::max(leaks.seconds, seconds_between(watch.begin, watch.snapshot->time));
    for (const auto& [process, watch] : watches) {
        if (seconds_between(watch.begin, watch.snapshot->time) < leaks.seconds / 4) continue;  // a helper
        const int64_t idle = start_of_idleness(watch.allocations, watch.end);
        leaks.idle_seconds = std::min(leaks.idle_seconds, seconds_between(idle, watch.end));
        leaks.is_examined = leaks.is_examined && watch.is_examined;
    }
    leaks.least_rate = least_rate_of(profile, leaks.seconds);
}

}  // namespace

Leaks find_leaks(const Profile& profile, std::span<const uint8_t> ownership, uint32_t min_age, double z) {
    Leaks leaks;
    std::map<ProcessId, std::vector<const LiveSnapshot*>> snapshots;
    for (const LiveSnapshot& snapshot : profile.snapshots) snapshots[snapshot.process].push_back(&snapshot);
    if (snapshots.empty()) return leaks;
    const LeakFinder finder(profile, ownership, min_age, z);
    for (const Event event : followed_events) {
        Watches last, before_exit;
        for (const auto& [process, series] : snapshots) {
            const LiveSnapshot& end = *series.back();
            leaks.snapshots = std::max(leaks.snapshots, series.size());
            last[process] = watch_of(profile, end, event);
            const auto before = std::find_if(series.rbegin(), series.rend(),
                                             [&](const LiveSnapshot* one) { return one->examined < end.examined; });
            if (!end.at_exit || event != Event::live || before == series.rend()) continue;
            before_exit[process] = watch_of(profile, **before, event);
            before_exit[process].deaths_until = end.examined;
        }
        finder.add_sites(event, last, before_exit, leaks.sites);
        if (event == Event::live) describe_watches(profile, last, leaks);
    }
    std::ranges::stable_sort(leaks.sites, std::greater(), [](const LeakSite& site) {
        const double rate = site.growth.is_leak() ? site.growth.rate.value_or(WeightEstimate{}).value : 0;
        return std::tuple(site.grows(), rate, site.held.weight);
    });
    return leaks;
}

}  // namespace perfgap::profile
