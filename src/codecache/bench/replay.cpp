#include "codecache/bench/replay.h"

#include <algorithm>
#include <map>
#include <memory>

#include "base/error.h"
#include "codecache/bench/code_space.h"
#include "codecache/bench/machine_code.h"
#include "codecache/bench/timing.h"

namespace perfgap::codecache {
namespace {

// The hottest lines, each with the place of its first sample. The start holds the relay and a brief step.
std::vector<uint32_t> steps_of(std::span<const Hit* const> hits, Extent extent) {
    constexpr size_t most_steps = 16;
    std::map<uint64_t, std::pair<int64_t, uint32_t>> lines;
    for (const Hit* hit : hits) {
        const uint64_t offset = (hit->address - extent.begin) / step_bytes * step_bytes;
        if (offset == 0 || offset + step_bytes > extent.size()) continue;
        lines.try_emplace(hit->address / line_bytes, 0, offset).first->second.first += hit->count;
    }
    std::vector<std::pair<int64_t, uint32_t>> hottest;
    hottest.reserve(lines.size());
    for (const auto& [line, step] : lines) hottest.push_back(step);
    std::ranges::sort(hottest, std::greater());
    hottest.resize(std::min(hottest.size(), most_steps));
    std::vector<uint32_t> steps;
    steps.reserve(hottest.size());
    for (const auto& [samples, offset] : hottest) steps.push_back(offset);
    std::ranges::sort(steps);
    steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
    return steps;
}

// Chooses the code that gets a stand-in. A method that only calls others has no samples, but its call sites run.
class Casting {
public:
    explicit Casting(std::span<const CodeRange> code) : code_(code), role_(code.size(), no_code) {}

    bool add(uint32_t index) {
        if (role_[index] != no_code) return true;
        const Extent extent = extent_of(index);
        const uint64_t block = round_up(code_[index].block_size + relay_bytes, line_bytes);
        const Extent span{std::min(span_.begin, extent.begin / region_bytes * region_bytes),
                          std::max(span_.end, extent.end)};
        const auto after = taken_.upper_bound(extent.begin);
        if (extent.size() < step_bytes || (after != taken_.end() && after->second < extent.end) ||
            span.size() > max_cache_bytes || cast_.size() == most_stand_ins || bytes_ + block > most_stand_in_bytes) {
            return false;
        }
        taken_[extent.end] = extent.begin;
        span_ = span;
        role_[index] = cast_.size();
        cast_.push_back(index);
        bytes_ += block;
        return true;
    }

    uint32_t role_of(uint32_t index) const { return index == no_code ? no_code : role_[index]; }

    std::vector<StandInMethod> methods(std::span<const Hit> hits) const {
        std::vector<std::vector<const Hit*>> own_hits(cast_.size());
        for (const Hit& hit : hits) {
            if (role_[hit.code] != no_code) own_hits[role_[hit.code]].push_back(&hit);
        }
        std::vector<StandInMethod> methods;
        methods.reserve(cast_.size());
        uint64_t free = 0;
        for (const uint32_t index : cast_) {
            const Extent extent = extent_of(index);
            // It keeps its place within a line, so that packing changes nothing but where the lines lie.
            const uint64_t packed = free + (extent.begin - free) % line_bytes;
            methods.push_back({extent.begin - span_.begin, packed, steps_of(own_hits[role_[index]], extent)});
            free = packed + std::max<uint64_t>(extent.size(), code_[index].block_size);
        }
        return methods;
    }

private:
    Extent extent_of(uint32_t index) const {
        return {code_[index].address / relay_bytes * relay_bytes, instructions_of(code_[index]).end};
    }

    std::span<const CodeRange> code_;
    std::vector<uint32_t> role_, cast_;
    std::map<uint64_t, uint64_t> taken_;  // from the end of each to its start
    Extent span_{UINT64_MAX, 0};
    uint64_t bytes_ = 0;
};

std::vector<Patch> stand_in_patches(const Script& script, uint64_t StandInMethod::* offset_of) {
    const Architecture architecture = host_architecture();
    std::vector<Patch> patches;
    for (const StandInMethod& method : script.methods) {
        patches.push_back({method.*offset_of, relay_code(architecture)});
        uint32_t at = relay_bytes;
        for (const uint32_t next : method.steps) {
            patches.push_back({method.*offset_of + at, step_code(architecture, next - at, at == relay_bytes)});
            at = next;
        }
        patches.push_back({method.*offset_of + at, step_code(architecture, std::nullopt, at == relay_bytes)});
    }
    return patches;
}

struct BoundCall {
    StandIn entry;
    const void* callee;
};

[[gnu::noinline]] uint64_t make_calls(std::span<const BoundCall> calls, int repeats, int passes) {
    uint64_t steps = 0;
    for (int pass = 0; pass < passes; ++pass) {
        for (const BoundCall& call : calls) {
            for (int i = 0; i < repeats; ++i) steps = call.entry(steps, call.callee);
        }
    }
    return steps;
}

// The stand-ins in one layout.
struct Staging {
    uint64_t StandInMethod::* offset_of;
    std::vector<Patch> patches;
};

std::vector<BoundCall> bind_calls(const Script& script, std::span<const StandInCall> drawn, const Staging& staging,
                                  const CodeSpace& space) {
    std::vector<BoundCall> calls;
    calls.reserve(drawn.size());
    uint64_t steps = 0;
    for (const StandInCall& call : drawn) {
        const uint64_t callee = script.methods[call.callee].*staging.offset_of + relay_bytes;
        const uint64_t entry = call.caller == no_code ? callee : script.methods[call.caller].*staging.offset_of;
        calls.push_back({space.at<StandIn>(entry), space.at<const void*>(callee)});
        steps += 1 + script.methods[call.callee].steps.size();
    }
    if (make_calls(calls, 1, 1) != steps) throw Error("the generated code does not count correctly on this CPU");
    return calls;
}

std::vector<StandInCall> draw_calls(const Script& script, std::discrete_distribution<size_t>& choice,
                                    std::mt19937_64& random) {
    // Enough for most methods to be among them.
    std::vector<StandInCall> drawn(std::clamp<size_t>(4 * script.methods.size(), 512, 16'384));
    for (StandInCall& call : drawn) call = script.calls[choice(random)];
    return drawn;
}

}  // namespace

Script script_of(const CodeLayout& layout) {
    const std::span<const Hit> hits = layout.hits.in_methods;
    Script script;
    Casting casting(layout.hits.code);
    std::vector<bool> is_called(layout.hits.code.size());
    for (const SampledMethod& method : layout.placement.hot.methods) {
        is_called[method.code] = casting.add(method.code);
        script.left_out += is_called[method.code] ? 0 : 1;
    }
    for (const Hit& hit : hits) {
        if (is_called[hit.code] && hit.caller_code != no_code) casting.add(hit.caller_code);
    }
    script.methods = casting.methods(hits);
    for (const Hit& hit : hits) {
        if (!is_called[hit.code]) continue;
        const uint32_t callee = casting.role_of(hit.code);
        const auto steps = static_cast<double>(1 + script.methods[callee].steps.size());
        script.calls.push_back({casting.role_of(hit.caller_code), callee, hit.count / steps});
        script.samples += hit.count;
    }
    return script;
}

std::vector<Replay> replay(const Script& script, int rounds, bool huge_pages) {
    if (script.calls.empty()) return {};
    std::mt19937_64 random(std::random_device{}());
    std::vector<double> weights;
    weights.reserve(script.calls.size());
    for (const StandInCall& call : script.calls) weights.push_back(call.weight);
    std::discrete_distribution<size_t> choice(weights.begin(), weights.end());
    const Staging real{&StandInMethod::as_laid_out, stand_in_patches(script, &StandInMethod::as_laid_out)};
    const Staging packed{&StandInMethod::packed, stand_in_patches(script, &StandInMethod::packed)};
    const std::array stagings{&real, &packed, &packed};

    std::array<std::array<std::vector<double>, stagings.size()>, calls_in_a_row.size()> seconds;
    for (int round = 0; round < rounds; ++round) {
        const std::vector<StandInCall> drawn = draw_calls(script, choice, random);
        std::array<std::unique_ptr<CodeSpace>, stagings.size()> spaces;
        std::array<std::vector<BoundCall>, stagings.size()> calls;
        for (const size_t i : random_order(stagings.size(), random)) {
            spaces[i] = std::make_unique<CodeSpace>(stagings[i]->patches, region_bytes, huge_pages, random);
            calls[i] = bind_calls(script, drawn, *stagings[i], *spaces[i]);
        }
        for (size_t row = 0; row < calls_in_a_row.size(); ++row) {
            const int repeats = calls_in_a_row[row];
            std::array<Passes, stagings.size()> subjects;
            std::ranges::transform(calls, subjects.begin(), [repeats](const auto& bound) -> Passes {
                return [&bound, repeats](int passes) { make_calls(bound, repeats, passes); };
            });
            const std::vector<double> times = time_in_turns(subjects, random);
            for (size_t i = 0; i < times.size(); ++i) seconds[row][i].push_back(times[i] / drawn.size() / repeats);
        }
    }
    std::vector<Replay> replays;
    replays.reserve(seconds.size());
    for (const auto& [as_laid_out, first, second] : seconds) {
        replays.push_back({calls_in_a_row[replays.size()], stats::summarize(as_laid_out).mean,
                           stats::summarize(first).mean, stats::paired_change(as_laid_out, first),
                           stats::paired_change(first, second)});
    }
    return replays;
}

}  // namespace perfgap::codecache
