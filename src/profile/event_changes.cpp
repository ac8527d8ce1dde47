#include "profile/event_changes.h"

#include <algorithm>
#include <cmath>

#include "base/java_names.h"
#include "profile/matching.h"

namespace perfgap::profile {
namespace {

using Site = EventTallies::Site;
using EventAmount = EventTallies::Amount;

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
    std::map<size_t, EventAmount>& launch = tally.launches.emplace_back();
    for (const Sample& sample : samples) {
        if (!work.range.contains(sample.time) || sample.weight <= 0) continue;
        const auto [row, is_new] = known_rows.try_emplace({sample.stack, sample.type});
        if (is_new) row->second = tally.rows.try_emplace(finder.site_of(sample), tally.rows.size()).first->second;
        const double factor = (measure == Measure::objects ? sample.objects / sample.weight : 1) / work.operations;
        EventAmount& amount = launch[row->second];
        amount.sum += sample.weight * factor;
        amount.squares += sample.squared_weight() * factor * factor;
    }
}

// Other tools' files may hold an event in another unit, or bytes without objects.
bool holds_measure(const Profile& profile, Measure measure, std::span<const Sample> samples) {
    const std::string_view event = event_of_measure[static_cast<size_t>(measure)];
    if (unit_of(profile, event) != unit_of(Profile{}, event)) return false;
    return measure != Measure::objects ||
           std::ranges::all_of(samples, [](const Sample& sample) { return sample.objects > 0; });
}

// A sample of small objects stands for thousands and one of a large array for one, so each site has its own noise.
// That is taken to be at least that of events which come at random, even where all of them were recorded.
template <typename Rows>
stats::Difference test_rows(const EventTallies::OfMeasure& tally, const Rows& rows) {
    std::vector<double> sums(tally.launches.size());
    EventAmount all;
    for (size_t launch = 0; launch < sums.size(); ++launch) {
        for (const size_t row : rows) {
            const auto amount = tally.launches[launch].find(row);
            if (amount == tally.launches[launch].end()) continue;
            sums[launch] += amount->second.sum;
            all.squares += amount->second.squares;
        }
        all.sum += sums[launch];
    }
    if (all.sum <= 0) return {};
    return stats::test_part(sums, {.launches_a = tally.launches_a,
                                   .sample_cost = std::vector(sums.size(), all.squares / all.sum),
                                   .scale = std::vector(sums.size(), 1.0)});
}

void mark_discoveries(std::vector<Part>& parts, double rate) {
    constexpr double least_samples = 4;
    std::vector<stats::Difference*> differences(parts.size());
    std::ranges::transform(parts, differences.begin(), [](Part& part) { return &part.difference; });
    stats::mark_discoveries(differences, least_samples, rate);
}

// A site that only A has and one that only B has are one row if their class is the same and their amounts agree.
void pair_moves(std::vector<Part>& parts, const EventTallies::OfMeasure& tally, double rate) {
    std::multimap<std::string, size_t> gone;
    for (size_t row = 0; row < parts.size(); ++row) {
        if (parts[row].difference.significant && parts[row].difference.b == 0) gone.emplace(parts[row].type, row);
    }
    for (size_t to = 0; to < parts.size(); ++to) {
        Part& part = parts[to];
        if (!part.difference.significant || part.difference.a != 0) continue;
        const auto [first, last] = gone.equal_range(part.type);
        const auto from = std::ranges::min_element(first, last, {}, [&](const auto& candidate) {
            return std::abs(parts[candidate.second].difference.a - part.difference.b);
        });
        if (from == last) continue;
        const stats::Difference together = test_rows(tally, std::array{from->second, to});
        if (together.delta.p_value() < rate) continue;
        Part& old = parts[from->second];
        part.moved_from = old.name == part.name ? old.caller : old.name;
        part.difference = together;
        old.difference = {};
        gone.erase(from);
    }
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
        std::vector<Part> parts(tally.rows.size());
        std::vector<size_t> all_rows(parts.size());
        for (const auto& [site, row] : tally.rows) {
            all_rows[row] = row;
            parts[row] = {.name = site.method,
                          .caller = site.caller,
                          .difference = test_rows(tally, std::array{row}),
                          .type = site.type};
        }
        mark_discoveries(parts, rate);
        pair_moves(parts, tally, rate);
        std::erase_if(parts, [](const Part& part) { return part.difference.samples == 0; });
        sort_for_reading(parts);
        changes.push_back({static_cast<Measure>(i), test_rows(tally, all_rows), std::move(parts)});
    }
    return changes;
}

}  // namespace perfgap::profile
