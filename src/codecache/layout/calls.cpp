#include "codecache/layout/calls.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <tuple>

namespace perfgap::codecache {

Crossings count_crossings(std::span<const Hit> hits) {
    Crossings result;
    for (const Hit& hit : hits) {
        const auto weight = static_cast<double>(hit.count);
        const profile::SampleTally tally{hit.count, weight, weight * weight};
        if (hit.caller == Caller::unknown) result.unknown += hit.count;
        if (hit.caller == Caller::not_compiled) result.not_compiled += hit.count;
        if (hit.caller >= Caller::same_region) result.known += tally;
        if (hit.caller == Caller::other_region) result.crossing += tally;
    }
    return result;
}

std::vector<Call> crossing_calls(std::span<const Hit> hits) {
    tsl::robin_pg_map<uint64_t, Call> by_pair;
    for (const Hit& hit : hits) {
        if (hit.caller != Caller::other_region) continue;
        Call& call = by_pair[uint64_t{hit.caller_code} << 32 | hit.code];
        call = {hit.caller_code, hit.code, call.samples + hit.count};
    }
    std::vector<Call> calls;
    calls.reserve(by_pair.size());
    for (const auto& [pair, call] : by_pair) calls.push_back(call);
    std::sort(calls.begin(), calls.end(), [](const Call& a, const Call& b) {
        return a.samples != b.samples ? a.samples > b.samples
                                      : std::tie(a.caller, a.callee) < std::tie(b.caller, b.callee);
    });
    return calls;
}

}  // namespace perfgap::codecache
