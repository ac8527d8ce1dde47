#include "answers/profile/leak_ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/units.h"
#include "profile/views/memory_ledger.h"

namespace perfgap::answers {
namespace {

using profile::MemoryPart;

constexpr double trifling_growth = 1 << 20;

// Up to the collection at the end, which is the agent's own doing.
std::vector<profile::MemoryReading> undisturbed_ledger(const profile::Profile& profile) {
    int64_t end = 0;
    for (const profile::LiveSnapshot& snapshot : profile.snapshots)
        end = std::max(end, snapshot.at_exit && snapshot.examined != 0 ? snapshot.examined : 0);
    return memory_ledger(profile, end != 0 ? profile::TimeRange{.end = end} : profile::TimeRange{});
}

// Garbage comes and goes within the heap, so its two parts count as one.
std::string parts_that_grew(const profile::MemoryBytes& growth) {
    auto parts = recording::all_memory_parts;
    std::ranges::stable_sort(parts, std::greater{}, [&](MemoryPart part) { return growth[part]; });
    std::vector<std::string> words;
    for (const MemoryPart part : std::span(parts).first(3)) {
        if (growth[part] < 0.1 * growth[parts.front()]) break;
        words.push_back(fmt::format("{} +{}", part == MemoryPart::heap ? "heap" : words_of(part).label,
                                    format_bytes(growth[part])));
    }
    return fmt::format("{}", fmt::join(words, ", "));
}

profile::WeightEstimate added_by_sites(const profile::Leaks& leaks, double seconds, bool only_native = false) {
    profile::WeightEstimate sum;
    for (const profile::LeakSite& site : leaks.sites) {
        if (!site.grows() || !site.growth.rate || (only_native && site.event != recording::Event::unfreed)) continue;
        const double busy = std::clamp(seconds - leaks.idle_seconds, 0.0, site.growth.seconds);
        sum.value += site.growth.rate->value * busy;
        sum.low += site.growth.rate->low * busy;
        sum.high += site.growth.rate->high * busy;
    }
    return sum;
}

}  // namespace

void open_with_ledger(const profile::Profile& profile, const profile::Leaks& leaks, report::Document& document) {
    const std::vector<profile::MemoryReading> ledger = undisturbed_ledger(profile);
    if (ledger.empty()) return;
    const profile::MemoryReading& last = profile::last_of(ledger);
    // Its workers may have started long after their master.
    const int64_t begin = std::ranges::find(ledger, last.processes, &profile::MemoryReading::processes)->time;
    const profile::MemoryReading& middle = *std::prev(
        std::ranges::upper_bound(ledger, std::midpoint(begin, last.time), {}, &profile::MemoryReading::time));
    if (middle.time >= last.time) return;
    profile::MemoryBytes growth;
    for (const MemoryPart part : recording::all_memory_parts)
        growth[part == MemoryPart::free_heap ? MemoryPart::heap : part] += last.bytes[part] - middle.bytes[part];
    const double seconds = static_cast<double>(last.time - middle.time) / 1e9, total = growth.total();
    const profile::WeightEstimate added = added_by_sites(leaks, seconds);

    std::string sentence = fmt::format("In the last {}, resident memory ", format_seconds(seconds));
    if (total >= trifling_growth) {
        sentence += fmt::format("grew by {} to {}: {}.", format_bytes(total), format_bytes(last.bytes.total()),
                                parts_that_grew(growth));
    } else {
        sentence +=
            fmt::format("went from {} to {}.", format_bytes(middle.bytes.total()), format_bytes(last.bytes.total()));
    }
    if (added.value > 0) {
        sentence += fmt::format(" Leaks added {} ({} to {}){}.", format_bytes(added.value), format_bytes(added.low),
                                format_bytes(added.high), added.low > total ? ", partly in memory that was free" : "");
    }
    document.headline.insert(document.headline.begin(), sentence);
    document.summary.insert(document.summary.end(),
                            {{"resident_growth_bytes", "", report::bytes(std::llround(total))},
                             {"explained_bytes", "", report::bytes(std::llround(added.value))}});

    // Ruby's objects keep their contents there, but a JVM's do not.
    const bool is_jvm =
        std::ranges::all_of(profile.processes, [](const profile::Process& one) { return one.runtime.kind().is_jvm; });
    const double native = growth[MemoryPart::malloc] - added_by_sites(leaks, seconds, is_jvm).high;
    if (native <= std::max(16 * trifling_growth, total / 4)) return;
    const char* unsampled = is_jvm ? "A native library may leak; `record -e malloc` would say where."
                                   : "That may be garbage and the gaps between blocks, or a leak in an extension, "
                                     "which `record -e malloc` would find.";
    const char* sampled = "That is the runtime's own, or garbage and freed blocks that malloc has not given back.";
    document.closing.push_back(fmt::format("No site covers {} that malloc gained. {}", format_bytes(native),
                                           profile.samples.contains(profile::events::malloc) ? sampled : unsampled));
}

}  // namespace perfgap::answers
