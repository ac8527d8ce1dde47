#include "answers/profile/leak_ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "answers/profile/resident.h"
#include "base/units.h"
#include "profile/views/memory_ledger.h"

namespace perfgap::answers {
namespace {

using profile::MemoryPart;

constexpr double trifling_growth = 1 << 20;

profile::WeightEstimate added_by_sites(const profile::Leaks& leaks, double seconds, bool only_native = false) {
    profile::WeightEstimate sum;
    for (const profile::LeakSite& site : leaks.sites) {
        if (!site.grows() || !site.growth.rate || (only_native && site.event != recording::Event::unfreed)) continue;
        // A native leak can go on while next to no object is made.
        const double since_last = std::max(leaks.seconds - site.births.back().first, 0.0);
        const double idle =
            site.event == recording::Event::unfreed ? std::min(leaks.idle_seconds, since_last) : leaks.idle_seconds;
        const double busy = std::clamp(seconds - idle, 0.0, site.growth.seconds);
        sum.value += site.growth.rate->value * busy;
        sum.low += site.growth.rate->low * busy;
        sum.high += site.growth.rate->high * busy;
    }
    return sum;
}

}  // namespace

void open_with_ledger(const profile::Profile& profile, const profile::Leaks& leaks, report::Document& document) {
    const std::optional<profile::LateGrowth> late = late_growth(profile, memory_ledger(profile));
    if (!late) return;
    const auto& [seconds, before, growth] = *late;
    const double total = growth.total();
    const profile::WeightEstimate added = added_by_sites(leaks, seconds);

    std::string sentence = fmt::format("In the last {}, resident memory ", format_seconds(seconds));
    if (total >= trifling_growth) {
        sentence += fmt::format("grew by {} to {}: {}.", format_bytes(total), format_bytes(before + total),
                                main_changes(growth));
    } else {
        sentence += fmt::format("went from {} to {}.", format_bytes(before), format_bytes(before + total));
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
