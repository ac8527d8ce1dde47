#pragma once

#include <map>
#include <string>

#include "causes/cause.h"
#include "changes/comparison.h"
#include "profile/profile.h"

namespace perfgap::causes {

// Which of the evidence is in the unit of the metric.
enum class Basis { main_event, elapsed, stalls, bytes, memory, none };

// What the peak of resident memory was made of, in launches that were timed. a[i] and b[i] ran in one block.
struct MemoryPeaks {
    std::vector<profile::MemoryBytes> a, b;

    stats::Difference change_of(std::span<const profile::MemoryPart> parts) const;
};

// The gap that is to be explained, and what is known of it beside the profiles.
struct Question {
    Basis basis = Basis::main_event;
    Kind kind = Kind::cpu;  // of a cause of which nothing more is known
    stats::Estimate gap;    // B's cost less A's
    bool gap_is_shown = false;
    double alpha = 0.05;
    changes::CodeComparison code;
    std::map<std::string, Calls, std::less<>> calls;
    std::string setting;  // the runtime or the flags that differ, if any do
    // Of a server whose elapsed time is asked about: how many threads are in a request, on average.
    std::optional<Calls> busy_threads;
    bool inputs_differ = false;       // arguments or properties, which can change the cost of any code
    MemoryPeaks peaks;                // empty where only live objects are asked about
    bool objects_own_malloc = false;  // as in Ruby, whose objects keep their contents outside the heap

    // 1 for growth and -1 for a saving.
    double direction() const { return gap_is_shown && gap.value < 0 ? -1 : 1; }
    std::optional<Calls> calls_of(std::string_view method) const {
        const auto found = calls.find(method);
        return found == calls.end() ? std::nullopt : std::optional(found->second);
    }
};

}  // namespace perfgap::causes
