#include "profile/event_changes.h"

#include <algorithm>
#include <cmath>

#include "base/java_names.h"
#include "profile/attribution_moves.h"
#include "profile/matching.h"

namespace perfgap::profile {
namespace {

using Site = EventTallies::Site;

constexpr std::array<std::string_view, measure_count> event_of_measure{events::alloc, events::alloc, events::lock,
                                                                       events::exception};

bool is_inside_lock(std::string_view method) {
    return method.starts_with("java.util.concurrent.locks.") || method.ends_with(".Unsafe.park");
}

class SiteFinder {
public:
    SiteFinder(const Profile& profile, std::string_view event) : profile_(profile), event_(event) {}

    Site site_of(const Sample& sample) const {
        const std::string& type = profile_.names[sample.type];
        StackId stack = skip(sample.stack,
                             [&](std::string_view method) { return event_ == events::lock && is_inside_lock(method); });
        if (event_ == events::exception && method_at(stack).starts_with("java.lang.Throwable."))
            stack = maker_of(stack, type);
        if (stack == StackId::empty) return {"(no stack)", stable_symbol(type), ""};
        const std::string_view caller = is_of_jdk(method_at(stack)) ? method_at(skip(stack, is_of_jdk)) : "";
        const auto stable =
            is_ruby(profile_.frame(profile_.node(stack).frame).kind) ? stable_ruby_symbol : stable_symbol;
        return {stable(method_at(stack)), stable(type), stable(caller)};
    }

private:
    std::string_view method_at(StackId stack) const {
        if (stack == StackId::empty) return {};
        return profile_.names[profile_.frame(profile_.node(stack).frame).symbol];
    }

    // The innermost frame of a method that is not `unwanted`.
    template <typename Unwanted>
    StackId skip(StackId stack, Unwanted unwanted) const {
        while (stack != StackId::empty &&
               (!is_method(profile_.frame(profile_.node(stack).frame).kind) || unwanted(method_at(stack)))) {
            stack = profile_.node(stack).caller;
        }
        return stack;
    }

    // The caller of the exception's own constructor, which may be a constructor too.
    StackId maker_of(StackId stack, const std::string& type) const {
        const std::string constructor = type + ".<init>";
        stack = skip(stack, [&](std::string_view method) {
            return method.ends_with(".fillInStackTrace") || (method.ends_with(".<init>") && method != constructor);
        });
        return skip(stack, [&](std::string_view method) { return method == constructor; });
    }

    const Profile& profile_;
    std::string_view event_;
};

void add_measure(EventTallies::OfMeasure& tally, Measure measure, const Profile& profile,
                 std::span<const Sample> samples, const Work& work) {
    const SiteFinder finder(profile, event_of_measure[static_cast<size_t>(measure)]);
    std::map<std::pair<StackId, NameId>, size_t> known_rows;
    std::map<size_t, stats::Cost>& launch = tally.launches.emplace_back();
    for (const Sample& whole : samples) {
        const bool is_wait = measure == Measure::lock_seconds;
        const Sample sample = is_wait ? part_within(whole, work.range).value_or(Sample{}) : whole;
        if (sample.weight <= 0 || !(is_wait || work.range.contains(sample.time))) continue;
        const auto [row, is_new] = known_rows.try_emplace({sample.stack, sample.type});
        if (is_new) row->second = tally.rows.try_emplace(finder.site_of(sample), tally.rows.size()).first->second;
        const double factor = (measure == Measure::objects ? sample.objects / sample.weight : 1) / work.operations;
        launch[row->second] += {sample.weight * factor, sample.squared_weight() * factor * factor};
    }
}

// Other tools' files may hold an event in another unit, or bytes without objects.
bool holds_measure(const Profile& profile, Measure measure, std::span<const Sample> samples) {
    const std::string_view event = event_of_measure[static_cast<size_t>(measure)];
    if (unit_of(profile, event) != unit_of(Profile{}, event)) return false;
    return measure != Measure::objects ||
           std::ranges::all_of(samples, [](const Sample& sample) { return sample.objects > 0; });
}

EventChange compare_measure(Measure measure, const EventTallies::OfMeasure& tally, double rate) {
    const size_t launches = tally.launches.size();
    stats::CostMatrix amounts(tally.rows.size(), launches);
    std::vector<stats::Cost> total(launches);
    for (size_t launch = 0; launch < launches; ++launch) {
        for (const auto& [row, amount] : tally.launches[launch]) total[launch] += amounts[row][launch] = amount;
    }
    // A sample of small objects stands for thousands and one of a large array for one, so there is no usual sample.
    const stats::Design design{tally.launches_a, std::vector(launches, 0.0), std::vector(launches, 1.0)};
    constexpr double least_samples = 4;
    const std::vector<stats::Difference> differences = stats::test_parts(amounts, design, rate, least_samples);
    std::vector<Part> parts(tally.rows.size());
    for (const auto& [site, row] : tally.rows)
        parts[row] = {.name = site.method, .caller = site.caller, .difference = differences[row], .type = site.type};

    // A site that only A has and one that only B has may be one, if their class is the same.
    const auto ties_of = [&](size_t row, bool lost) {
        const bool is_on_one_side = (lost ? differences[row].b : differences[row].a) == 0;
        return std::vector<Tie>(is_on_one_side ? 1 : 0, {0, std::hash<std::string>{}(parts[row].type)});
    };
    for (const auto& [from, to, together] : find_moves(amounts, differences, design, ties_of)) {
        parts[to].moved_from = parts[from].name == parts[to].name ? parts[from].caller : parts[from].name;
        parts[to].difference = together;
        parts[from] = {};
    }
    std::erase_if(parts, [](const Part& part) { return part.difference.samples == 0; });
    sort_for_reading(parts);
    return {measure, stats::test_part(total, design), std::move(parts)};
}

}  // namespace

void add_events(EventTallies& tallies, const Profile& profile, const Work& work, bool is_a) {
    for (size_t i = 0; i < measure_count; ++i) {
        const auto measure = static_cast<Measure>(i);
        const auto samples = profile.samples.find(event_of_measure[i]);
        if (samples == profile.samples.end() || !holds_measure(profile, measure, samples->second)) continue;
        add_measure(tallies.measures[i], measure, profile, samples->second, work);
        tallies.measures[i].launches_a += is_a ? 1 : 0;
    }
}

std::vector<EventChange> compare_events(const EventTallies& tallies, double false_discovery_rate) {
    const double rate = false_discovery_rate / measure_count;
    std::vector<EventChange> changes;
    for (size_t i = 0; i < measure_count; ++i) {
        const EventTallies::OfMeasure& tally = tallies.measures[i];
        if (tally.launches_a == 0 || tally.launches_a == tally.launches.size()) continue;
        changes.push_back(compare_measure(static_cast<Measure>(i), tally, rate));
    }
    return changes;
}

}  // namespace perfgap::profile
