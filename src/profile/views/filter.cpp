#include "profile/views/filter.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"

namespace perfgap::profile {
namespace {

// By NameId. A pattern also matches where it stands literally, so that `Map$Entry.get` needs no escapes.
std::vector<bool> names_matching(const Names& names, const std::string& pattern) {
    const RE2 expression(pattern, RE2::Quiet);
    std::vector<bool> matches(names.size());
    for (size_t i = 0; i < names.size(); ++i) {
        const std::string& name = names[static_cast<NameId>(i)];
        matches[i] =
            name.find(pattern) != std::string::npos || (expression.ok() && RE2::PartialMatch(name, expression));
    }
    if (!expression.ok() && std::ranges::count(matches, true) == 0)
        throw UsageError("'{}' is not a valid pattern: {}", pattern, expression.error());
    return matches;
}

// Clears `passes` for the stacks that hold a matching frame, or for those that do not.
void sift_stacks(const Profile& profile, const std::string& pattern, bool wanted, std::vector<bool>& passes) {
    const std::vector<bool> matches = names_matching(profile.names, pattern);
    std::vector<bool> holds(profile.stacks.size());
    for (size_t i = 0; i < holds.size(); ++i) {
        const StackNode& node = profile.stacks[i];
        holds[i] = i > 0 && (holds[index_of(node.caller)] || matches[index_of(profile.frame(node.frame).symbol)]);
        if (holds[i] != wanted) passes[i] = false;
    }
}

void widen(std::optional<TimeRange>& span, int64_t first, int64_t last) {
    span = TimeRange{span ? std::min(span->begin, first) : first, span ? std::max(span->end, last + 1) : last + 1};
}

}  // namespace

std::optional<TimeRange> span_of_samples(const Profile& profile) {
    std::optional<TimeRange> span;
    // Live objects may be much older than the file.
    const bool has_others = std::ranges::any_of(
        profile.samples, [](const auto& entry) { return entry.first != events::live && !entry.second.empty(); });
    for (const auto& [event, samples] : profile.samples) {
        if (samples.empty() || (has_others && event == events::live)) continue;
        const auto [first, last] = std::ranges::minmax_element(samples, {}, &Sample::time);
        widen(span, first->time, last->time);
    }
    return span;
}

bool has_times(const Profile& profile) { return span_of_samples(profile).value_or(TimeRange{}).end != 1; }

TimeRange time_span(const Profile& profile) {
    std::optional<TimeRange> stated = profile.span;
    for (const Process& process : profile.processes) {
        if (!process.counters.empty()) widen(stated, process.counters.front().time, process.counters.back().time);
    }
    const std::optional<TimeRange> sampled = span_of_samples(profile);
    if (stated && sampled) stated->end = std::max(stated->end, sampled->end);
    return stated.value_or(sampled.value_or(TimeRange{0, 1}));
}

TimeRange filtered_span(const Filter& filter, const Profile& profile) {
    const TimeRange span = time_span(profile);
    const auto at = [&](double seconds) {
        return span.begin + static_cast<int64_t>(std::min(seconds * 1e9, static_cast<double>(span.end - span.begin)));
    };
    return {at(filter.from.value_or(0)), filter.to ? at(*filter.to) : span.end};
}

void apply_filter(const Filter& filter, Profile& profile) {
    if (!filter.drops_samples()) return;
    if ((filter.from || filter.to) && !has_times(profile))
        throw Error("this profile has no times, so --from and --to cannot apply");
    if (filter.to && filter.from.value_or(0) >= *filter.to) throw UsageError("--from must come before --to");
    profile.span = time_span(profile);
    TimeRange range = filtered_span(filter, profile);
    // A wait or an object may be older than the recording, and then belongs to its start.
    if (filter.from.value_or(0) == 0) range.begin = TimeRange().begin;
    if (!filter.to) range.end = TimeRange().end;

    std::vector<bool> stack_passes(profile.stacks.size(), true);
    for (const std::string& pattern : filter.include) sift_stacks(profile, pattern, true, stack_passes);
    for (const std::string& pattern : filter.exclude) sift_stacks(profile, pattern, false, stack_passes);
    const std::vector<bool> thread_passes = names_matching(profile.names, filter.thread.value_or(""));
    const auto fails = [&](const Sample& sample) {
        const Thread& thread = profile.thread(sample.thread);
        return !stack_passes[index_of(sample.stack)] ||
               (!thread_passes[index_of(thread.name)] && filter.thread != std::to_string(thread.tid));
    };
    const auto cut = [&](std::vector<Sample>& samples, bool are_spans) {
        std::erase_if(samples, [&](const Sample& sample) {
            return fails(sample) || !(are_spans ? part_within(sample, range).has_value() : range.contains(sample.time));
        });
        if (!are_spans) return;
        for (Sample& sample : samples) sample = part_within(sample, range).value_or(sample);
    };
    size_t left = 0;
    for (auto& [event, samples] : profile.samples) {
        cut(samples, is_span(event));
        left += samples.size();
    }
    for (LiveSnapshot& snapshot : profile.snapshots) {
        cut(snapshot.samples, false);
        for (auto& [event, samples] : snapshot.outside_heap) cut(samples, false);
    }
    std::erase_if(profile.deaths,
                  [&](const Death& death) { return fails(death.sample) || !range.contains(death.sample.time); });
    if (left == 0) profile.warnings.emplace_back("no sample passes the filters");
}

}  // namespace perfgap::profile
