#include "answers/profile/lanes.h"

#include <fmt/core.h>

#include <numeric>

#include "profile/views/memory_ledger.h"
#include "profile/views/stalls.h"

namespace perfgap::answers {
namespace {

using Lane = report::Lanes::Lane;
using LanesByName = std::map<NameId, Lane>;

constexpr size_t slices_of_a_lane = 400, most_thread_lanes = 100;

std::vector<double>& values_of(Lane& lane, std::string_view name) {
    const auto found = std::ranges::find(lane.series, name, &report::Lanes::Series::name);
    if (found != lane.series.end()) return found->values;
    return lane.series.emplace_back(std::string(name), std::vector<double>(slices_of_a_lane)).values;
}

double tallest_slice(const Lane& lane) {
    std::vector<double> heights(slices_of_a_lane);
    for (const auto& series : lane.series) std::ranges::transform(heights, series.values, heights.begin(), std::plus{});
    return std::ranges::max(heights);
}

double area_of(const Lane& lane) {
    double area = 0;
    for (const auto& series : lane.series) area = std::accumulate(series.values.begin(), series.values.end(), area);
    return area;
}

class LanePainter {
public:
    explicit LanePainter(const ProfileView& view)
        : view_(view), profile_(view.profile()), range_(filtered_span(view.request().filter, profile_)) {}

    report::Lanes all() const {
        const auto seconds = [origin = time_span(profile_).begin](int64_t time) {
            return static_cast<double>(time - origin) / 1e9;
        };
        report::Lanes lanes{seconds(range_.begin), seconds(range_.end), {memory(), pauses()}};
        std::erase_if(lanes.lanes, [](const Lane& lane) { return lane.series.empty(); });
        std::ranges::move(threads(), std::back_inserter(lanes.lanes));
        return lanes;
    }

private:
    // In slices from the start.
    double place_of(int64_t time) const {
        return slices_of_a_lane * static_cast<double>(time - range_.begin) /
               static_cast<double>(std::max<int64_t>(range_.end - range_.begin, 1));
    }

    // Adds the percentage of each slice that the stretch covers.
    void spread(std::vector<double>& values, int64_t begin, int64_t end, double odds = 1) const {
        const double first = std::max(place_of(begin), 0.0), last = std::min<double>(place_of(end), slices_of_a_lane);
        for (auto slice = static_cast<size_t>(first); static_cast<double>(slice) < last; ++slice) {
            const auto start = static_cast<double>(slice);
            values[slice] += 100 * odds * (std::min(last, start + 1) - std::max(first, start));
        }
    }

    Lane memory() const {
        Lane lane{.name = "Resident memory", .role = Lane::Role::memory, .unit = Unit::bytes};
        const std::vector<profile::MemoryReading> ledger = memory_ledger(profile_);
        if (ledger.empty()) return lane;
        for (size_t slice = 0, next = 0; slice < slices_of_a_lane; ++slice) {
            while (next < ledger.size() && place_of(ledger[next].time) <= static_cast<double>(slice + 1)) ++next;
            for (const profile::MemoryPart part : recording::all_memory_parts)
                values_of(lane, words_of(part).name)[slice] = next == 0 ? 0 : ledger[next - 1].bytes[part];
        }
        lane.full = tallest_slice(lane);
        return lane;
    }

    Lane pauses() const {
        Lane lane{.name = "Pauses", .role = Lane::Role::pauses, .unit = Unit::percent};
        for (const profile::Pause& pause : profile_.pauses)
            spread(values_of(lane, pause.is_collection ? "collection" : "other pause"), pause.begin, pause.end);
        lane.full = std::max(100.0, tallest_slice(lane));
        return lane;
    }

    // Threads of one name share a lane, as they share a filter.
    std::vector<Lane> threads() const {
        const bool is_of_time = (view_.event() == profile::events::cpu || view_.event() == profile::events::wall) &&
                                unit_of(profile_, view_.event()) == Unit::seconds;
        return in_order(is_of_time ? states() : amounts(), is_of_time);
    }

    NameId name_of(profile::ThreadId thread) const { return profile_.thread(thread).name; }

    LanesByName states() const {
        LanesByName lanes;
        const bool knows_states = view_.event() == profile::events::cpu ||
                                  std::ranges::any_of(profile_.processes, &profile::Process::has_waits);
        for (const profile::Sample& sample : view_.samples()) {
            if (knows_states && sample.objects > 0) continue;
            spread(values_of(lanes[name_of(sample.thread)], knows_states ? "running" : "wall"),
                   sample.time - static_cast<int64_t>(1e9 * sample.weight), sample.time);
        }
        if (!knows_states) return lanes;
        for (const profile::Wait& wait : waits_within(profile_, range_)) {
            spread(values_of(lanes[name_of(wait.thread)], name_of_wait(wait.kind)), wait.begin,
                   wait.woken > wait.begin ? wait.woken : wait.end, wait.odds_weight);
        }
        // This time has no stack that a filter could pass.
        if (!view_.request().filter.include.empty()) return lanes;
        for (const auto& [begin, end, thread, seconds] : profile_.run_queue) {
            if (end > begin && lanes.contains(name_of(thread)))
                spread(values_of(lanes[name_of(thread)], "no CPU"), begin, end,
                       1e9 * seconds / static_cast<double>(end - begin));
        }
        return lanes;
    }

    LanesByName amounts() const {
        LanesByName lanes;
        for (const profile::Sample& sample : view_.samples()) {
            const double slice = std::clamp<double>(place_of(sample.time), 0, slices_of_a_lane - 1);
            values_of(lanes[name_of(sample.thread)], view_.event())[static_cast<size_t>(slice)] += sample.weight;
        }
        return lanes;
    }

    // The program's threads by name, and then the runtime's. The least busy ones share the last lane.
    std::vector<Lane> in_order(LanesByName by_name, bool is_of_time) const {
        std::map<NameId, std::pair<bool, size_t>> runtimes_and_count;
        for (const profile::Thread& thread : profile_.threads) {
            runtimes_and_count[thread.name].first = thread.role != profile::ThreadRole::application;
            ++runtimes_and_count[thread.name].second;
        }
        std::vector<std::pair<double, NameId>> busiest;
        busiest.reserve(by_name.size());
        for (const auto& [name, lane] : by_name) busiest.emplace_back(area_of(lane), name);
        std::ranges::sort(busiest, std::greater{});
        const std::span shown = std::span(busiest).first(std::min(busiest.size(), most_thread_lanes));
        std::ranges::sort(shown, {}, [&](const auto& one) {
            const std::string& name = profile_.names[one.second];
            const size_t stem = name.find_last_not_of("0123456789") + 1;
            return std::tuple(runtimes_and_count[one.second].first, name.substr(0, stem), name.size(), name);
        });
        std::vector<Lane> lanes;
        for (const auto& [area, name] : shown) {
            Lane& lane = lanes.emplace_back(std::move(by_name[name]));
            lane.name = profile_.names[name];
            lane.threads = runtimes_and_count[name].second;
        }
        Lane rest{.name = "Other threads", .role = Lane::Role::other_threads};
        for (const auto& [area, name] : std::span(busiest).subspan(shown.size())) {
            rest.threads += runtimes_and_count[name].second;
            for (const auto& series : by_name[name].series) {
                std::vector<double>& sum = values_of(rest, series.name);
                std::ranges::transform(sum, series.values, sum.begin(), std::plus{});
            }
        }
        if (!rest.series.empty()) lanes.push_back(std::move(rest));
        double tallest = 0;
        for (const Lane& lane : lanes) tallest = std::max(tallest, tallest_slice(lane));
        for (Lane& lane : lanes) {
            lane.unit = is_of_time ? Unit::percent : unit_of(profile_, view_.event());
            lane.full = !is_of_time ? tallest : std::max(100.0, lane.threads > 1 ? tallest_slice(lane) : 0);
        }
        return lanes;
    }

    const ProfileView& view_;
    const profile::Profile& profile_;
    const profile::TimeRange range_;
};

}  // namespace

std::string_view name_of_wait(profile::WaitKind kind) {
    constexpr auto names = std::to_array<std::string_view>({"io", "sleep", "queue", "lock", "VM lock"});
    return names[static_cast<size_t>(kind)];
}

report::Figure lanes_figure(const ProfileView& view) { return {"Time line", "", LanePainter(view).all(), true}; }

}  // namespace perfgap::answers
