#include "profile/formats/jfr/jfr_totals.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/units.h"
#include "profile/views/tally.h"

namespace perfgap::profile::jfr {
namespace {

// Virtual threads have no id in the system.
constexpr int64_t virtual_threads = 0;

struct ThreadAllocations {
    Sample* first = nullptr;
    SampleTally later;
};

// What each thread had allocated when the JVM first reported it. A report's events differ in time, and the
// next report begins again with the oldest thread.
std::map<int64_t, double> first_report(const Findings& findings) {
    std::map<int64_t, double> report;
    for (const auto& [time, totals] : findings.allocated) {
        if (std::ranges::any_of(totals, [&](const auto& total) { return report.contains(total.first); })) break;
        report.insert(totals.begin(), totals.end());
    }
    return report;
}

// A virtual thread's sample has the weight of its carrier, which the event does not name. The first that is heavy
// enough is taken to hold that carrier's past.
void drop_past_of_carriers(Findings& findings, const Profile& profile, const std::map<int64_t, double>& pasts) {
    std::multiset<double> left;
    for (const auto& [tid, bytes] : pasts) {
        if (findings.carrier_threads.contains(tid)) left.insert(bytes);
    }
    for (Sample& sample : findings.allocation_samples) {
        const auto too_large = left.lower_bound(sample.weight);
        if (profile.thread(sample.thread).tid != virtual_threads || too_large == left.begin()) continue;
        sample.weight -= left.extract(std::prev(too_large)).value();
    }
}

void weigh_exceptions(std::span<Sample> samples, double each) {
    for (Sample& sample : samples) sample.weight = sample.objects = std::max(each, 1.0);
}

// The samples between two readings share what the count grew by. Those outside weigh as their neighbours do.
bool scale_to_readings(std::vector<Sample>& samples, const std::map<int64_t, double>& readings) {
    std::ranges::stable_sort(samples, {}, &Sample::time);
    std::optional<double> each;
    auto weighed = samples.begin();
    for (auto from = readings.begin(), to = from; to != readings.end(); ++to) {
        const auto begin = std::ranges::upper_bound(samples, from->first, {}, &Sample::time);
        const auto end = std::ranges::upper_bound(samples, to->first, {}, &Sample::time);
        if (to->second < from->second) from = to;  // the chunk of another JVM
        if (begin == end || from == to) continue;
        each = (to->second - from->second) / static_cast<double>(end - begin);
        weigh_exceptions({std::exchange(weighed, end), end}, *each);
        from = to;
    }
    weigh_exceptions({weighed, samples.end()}, each.value_or(1));
    return each.has_value();
}

}  // namespace

void drop_earlier_allocation(Findings& findings, Profile& profile) {
    std::vector<Sample>& samples = findings.allocation_samples;
    const double stated = tally_of(samples).weight;
    std::map<int64_t, ThreadAllocations> threads;
    SampleTally all_later;
    for (Sample& sample : samples) {
        ThreadAllocations& thread = threads[profile.thread(sample.thread).tid];
        Sample* later = &sample;
        if (thread.first == nullptr || sample.time < thread.first->time) std::swap(later, thread.first);
        if (later == nullptr) continue;
        thread.later += tally_of(*later);
        all_later += tally_of(*later);
    }
    std::map<int64_t, double> pasts = first_report(findings);
    for (const auto& [tid, thread] : threads) {
        const bool has_report = !pasts.empty() && findings.allocated.begin()->first <= thread.first->time;
        const auto past = pasts.find(tid);
        if (past == pasts.end() && (has_report || findings.started_threads.contains(tid))) continue;
        findings.carrier_threads.erase(tid);
        if (has_report && thread.first->weight > past->second) {
            thread.first->weight -= past->second;
        } else if (const SampleTally& usual = thread.later.empty() ? all_later : thread.later; !usual.empty()) {
            thread.first->weight = std::min(thread.first->weight, usual.weight / static_cast<double>(usual.samples));
        }
    }
    drop_past_of_carriers(findings, profile, pasts);
    if (const double dropped = stated - tally_of(samples).weight; dropped > 0.1 * stated) {
        profile.warnings.push_back(
            fmt::format("the threads' first allocation samples held {} from before the recording, which is left out",
                        format_bytes(dropped)));
    }
}

void scale_throttled_exceptions(Findings& findings, Profile& profile) {
    std::map<NameId, double> sampled;
    for (const Sample& sample : findings.datadog_exceptions) ++sampled[sample.type];
    for (Sample& sample : findings.datadog_exceptions)
        weigh_exceptions({&sample, 1}, findings.datadog_thrown[sample.type] / sampled[sample.type]);

    const auto throttle = findings.settings.find("JavaExceptionThrow#throttle");
    if (throttle == findings.settings.end() || findings.exceptions.empty()) return;
    const bool scaled = scale_to_readings(findings.exceptions, findings.throwables);
    const SampleTally total = tally_of(findings.exceptions);
    // Even a burst of this many passes the JDK's usual limits.
    constexpr int64_t few = 10;
    if (scaled ? total.weight < 1.1 * static_cast<double>(total.samples) : total.samples < few) return;
    profile.warnings.push_back(fmt::format(
        "the JVM recorded exceptions at no more than {}; {}", throttle->second,
        scaled ? "they are scaled up to its own count of them"
               : "the file has too few jdk.ExceptionStatistics to scale them up, so totals may be too low"));
}

void drop_repeated_errors(Profile& profile) {
    const auto samples = profile.samples.find(events::exception);
    const std::optional<NameId> constructor = profile.names.find("java.lang.Error.<init>");
    if (samples == profile.samples.end() || !constructor) return;
    std::erase_if(samples->second, [&](const Sample& sample) {
        return sample.stack != StackId::empty && profile.frame(profile.node(sample.stack).frame).symbol == constructor;
    });
}

}  // namespace perfgap::profile::jfr
