#include "jit/contrast.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "jit/census.h"
#include "jit/formats/inlining_messages.h"

namespace perfgap::jit {
namespace {

bool is_consistent(size_t runs, size_t of) { return runs > 0 && 4 * runs >= 3 * of; }

bool is_much_time(uint64_t samples, const CompilerRun& run) {
    constexpr uint64_t least_samples = 20, least_percent = 2;
    return samples >= least_samples && samples * 100 >= least_percent * run.heat.samples;
}

double share_of(uint64_t samples, const CompilerRun& run) {
    return run.heat.samples == 0 ? 0 : static_cast<double>(samples) / static_cast<double>(run.heat.samples);
}

double heat_of(const std::array<double, 2>& shares) { return std::fmax(std::fmax(shares[0], shares[1]), 0); }

// The runs of one side that can tell.
struct Witnesses {
    size_t runs = 0, sampled = 0;

    void add(const CompilerRun& run) {
        ++runs;
        if (run.heat.samples > 0) ++sampled;
    }
    double mean_share(double sum) const { return sampled == 0 ? unknown : sum / static_cast<double>(sampled); }
};

// One method over the runs of one side.
struct MethodTally {
    std::array<size_t, 4> runs_by_grade{};  // none are counted at 0
    size_t compiled = 0, slow_and_hot = 0;
    Tier tier = Tier::none;
    double share = 0, time = 0;
    uint64_t samples = 0, slow_samples = 0;
    std::string_view reason;
};

using MethodTallies = tsl::robin_map<std::string_view, std::array<MethodTally, 2>>;

void tally_methods(MethodTallies& tallies, const CompilerRun& run, size_t side) {
    tsl::robin_map<NameId, const Compilation*> best;
    for (const Compilation& compilation : run.compilations) {
        const Compilation*& earlier = best[compilation.method];
        if (earlier == nullptr || compilation.tier > earlier->tier) earlier = &compilation;
    }
    for (const auto& [method, compilation] : best) {
        MethodTally& tally = tallies[run.names[method]][side];
        ++tally.compiled;
        ++tally.runs_by_grade[grade_of(compilation->tier)];
        tally.tier = std::max(tally.tier, compilation->tier);
        tally.time += std::isnan(compilation->time) ? compilation->id : compilation->time;
    }
    for (const auto& [method, heat] : run.heat.methods) {
        MethodTally& tally = tallies[run.names[method]][side];
        // It was compiled before the recording began.
        if (heat.has_own_code && !best.contains(method)) ++tally.compiled;
        tally.share += share_of(heat.self, run);
        tally.samples += heat.self;
        const uint64_t slow = heat.interpreted + heat.low_tier;
        tally.slow_samples += slow;
        if (is_much_time(slow, run) && 2 * heat.late_slow >= heat.late) ++tally.slow_and_hot;
    }
    for (const auto& [method, reason] : obstacles_of(run)) tallies[run.names[method]][side].reason = run.names[reason];
}

// The runs in which it reached a better grade than in any of the other side.
size_t runs_ahead(const MethodTally& own, const MethodTally& other) {
    size_t runs = 0, graded = 0;
    for (const size_t count : other.runs_by_grade) graded += count;
    if (graded < other.compiled || is_hotspot(own.tier) != is_hotspot(other.tier)) return 0;
    for (size_t grade = own.runs_by_grade.size() - 1; grade > 0 && other.runs_by_grade[grade] == 0; --grade)
        runs += own.runs_by_grade[grade];
    return runs;
}

void add_difference(MethodContrast& contrast, std::string_view method, const std::array<MethodTally, 2>& tallies,
                    const std::array<Witnesses, 2>& witnesses, size_t side) {
    const MethodTally &own = tallies[side], &other = tallies[1 - side];
    const Witnesses& others = witnesses[1 - side];
    const bool is_only = other.compiled == 0;
    const size_t runs = is_only ? own.compiled : runs_ahead(own, other);
    if (!is_consistent(runs, witnesses[side].runs)) return;
    const bool runs_slowly = 2 * other.slow_samples > other.samples;
    // A method stays in a low tier at no cost if its callers have inlined it.
    if (!is_only && others.sampled > 0 && !runs_slowly) return;
    (is_only ? contrast.only[side] : contrast.better)
        .push_back({.method = std::string(method),
                    .side = side,
                    .runs = runs,
                    .tiers = {tallies[0].tier, tallies[1].tier},
                    .shares = {witnesses[0].mean_share(tallies[0].share), witnesses[1].mean_share(tallies[1].share)},
                    .reason = std::string(other.reason),
                    .runs_slowly = runs_slowly,
                    .is_hot = runs == witnesses[side].runs && other.slow_and_hot == others.runs &&
                              2 * own.slow_samples <= own.samples,
                    .time = own.time / static_cast<double>(own.compiled)});
}

void sort_hottest_first(std::vector<MethodDifference>& methods) {
    const auto rank = [](const MethodDifference& m) {
        return std::tuple(-heat_of(m.shares), cause_of(m.reason) != by_command, -static_cast<int>(m.tiers[m.side]),
                          SIZE_MAX - m.runs, m.time, std::string_view(m.method));
    };
    std::ranges::sort(methods, {}, rank);
}

// One call over the runs of one side.
struct CallTally {
    uint32_t inlined = 0, intrinsic = 0, refused = 0, mixed = 0;  // runs
    uint32_t called_and_hot = 0;
    uint64_t refusals = 0;
    double share = 0;
    std::string_view reason;
};

struct CallTallies {
    Names names;
    ByCall<std::array<CallTally, 2>> calls;
};

void tally_decisions(CallTally& tally, const Decisions& decisions, const CompilerRun& run) {
    // Of several call sites some are often cold, so the call counts as refused only if all of them are.
    ++(decisions.intrinsic > 0 ? tally.intrinsic : decisions.inlined > 0 ? tally.inlined : tally.refused);
    tally.refusals += decisions.refused;
    if (decisions.refused > 0) tally.reason = run.names[decisions.reason];
}

void tally_samples(CallTally& tally, const CallHeat& heat) {
    constexpr uint64_t least_samples = 4, odds = 4;
    if (heat.inlined + heat.called < least_samples) return;
    ++(heat.inlined >= odds * heat.called   ? tally.inlined
       : heat.called >= odds * heat.inlined ? tally.refused
                                            : tally.mixed);
}

void tally_calls(CallTallies& tallies, const CompilerRun& run, size_t side) {
    std::vector<NameId> shared(run.names.size());
    const auto name = [&](NameId own) {
        NameId& id = shared[index_of(own)];
        return id != NameId::empty ? id : id = tallies.names.intern(run.names[own]);
    };
    const auto tally_of = [&](Call call) -> CallTally& {
        return tallies.calls[call_of(name(caller_of(call)), name(callee_of(call)))][side];
    };
    for (const auto& [call, decisions] : run.decisions()) tally_decisions(tally_of(call), decisions, run);
    for (const auto& [call, heat] : run.heat.calls) {
        CallTally& tally = tally_of(call);
        if (!run.decisions().contains(call)) tally_samples(tally, heat);
        tally.share += share_of(heat.inlined + heat.called, run);
        if (is_much_time(heat.called, run)) ++tally.called_and_hot;
    }
}

std::optional<CallDifference> call_difference(const std::array<CallTally, 2>& tallies,
                                              const std::array<Witnesses, 2>& witnesses, size_t side) {
    const CallTally &own = tallies[side], &other = tallies[1 - side];
    const size_t own_runs = witnesses[side].runs, other_runs = witnesses[1 - side].runs;
    const bool lost_intrinsic = own.intrinsic > 0 && own.inlined == 0 && other.intrinsic == 0;
    const size_t runs = own.intrinsic + own.inlined, against = other.refused + (lost_intrinsic ? other.inlined : 0);
    const bool is_contradicted =
        own.refused + own.mixed + other.mixed + other.intrinsic > 0 || (other.inlined > 0 && !lost_intrinsic);
    if (is_contradicted || !is_consistent(runs, own_runs) || !is_consistent(against, other_runs)) return std::nullopt;
    return CallDifference{
        .side = side,
        .runs = runs,
        .shares = {witnesses[0].mean_share(tallies[0].share), witnesses[1].mean_share(tallies[1].share)},
        .reason = std::string(lost_intrinsic && other.refused == 0 ? "inlined as bytecode" : other.reason),
        .cause = lost_intrinsic ? no_intrinsic : cause_of(other.reason),
        .refusals = other.refusals,
        .is_hot = runs == own_runs && against == other_runs && other.called_and_hot == other_runs};
}

}  // namespace

MethodContrast contrast_methods(const Sides& sides) {
    MethodTallies tallies;
    std::array<Witnesses, 2> witnesses;
    for (const size_t side : {0, 1}) {
        for (const CompilerRun& run : sides[side]) {
            if (!run.lists_all) continue;
            witnesses[side].add(run);
            tally_methods(tallies, run, side);
        }
    }
    MethodContrast contrast{.runs = {witnesses[0].runs, witnesses[1].runs}};
    if (std::ranges::min(contrast.runs) == 0) return contrast;
    for (const auto& [method, tally] : tallies) {
        if (method.empty() || method.ends_with(']')) continue;  // its name was lost
        const auto is_unsteady = [&, &tally = tally](size_t side) {
            return tally[side].compiled % contrast.runs[side] != 0;
        };
        if (is_unsteady(0) || is_unsteady(1)) ++contrast.unsteady;
        for (const size_t side : {0, 1}) add_difference(contrast, method, tally, witnesses, side);
    }
    for (auto* methods : {&contrast.only[0], &contrast.only[1], &contrast.better}) sort_hottest_first(*methods);
    return contrast;
}

CallContrast contrast_calls(const Sides& sides) {
    CallTallies tallies;
    std::array<Witnesses, 2> witnesses;
    for (const size_t side : {0, 1}) {
        for (const CompilerRun& run : sides[side]) {
            if (run.decisions().empty() && run.heat.samples == 0) continue;
            witnesses[side].add(run);
            tally_calls(tallies, run, side);
        }
    }
    CallContrast contrast{.runs = {witnesses[0].runs, witnesses[1].runs}};
    if (std::ranges::min(contrast.runs) == 0) return contrast;
    for (const auto& [call, tally] : tallies.calls) {
        // A call that goes either way does so in a perfect split most often if the two ways are equally likely.
        const auto& [a, b] = tally;
        if (a.called_and_hot + b.called_and_hot > 0 && a.inlined + a.intrinsic + b.inlined + b.intrinsic > 0 &&
            a.refused + b.refused > 0) {
            contrast.hot_by_chance += std::ldexp(2.0, -static_cast<int>(contrast.runs[0] + contrast.runs[1]));
        }
        for (const size_t side : {0, 1}) {
            auto difference = call_difference(tally, witnesses, side);
            if (!difference) continue;
            difference->caller = tallies.names[caller_of(call)];
            difference->callee = tallies.names[callee_of(call)];
            contrast.calls.push_back(std::move(*difference));
        }
    }
    std::ranges::sort(contrast.calls, {}, [](const CallDifference& c) {
        return std::tuple(-heat_of(c.shares), c.cause != by_command, UINT64_MAX - c.refusals,
                          std::string_view(c.caller), std::string_view(c.callee));
    });
    return contrast;
}

}  // namespace perfgap::jit
