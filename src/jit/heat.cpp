#include "jit/heat.h"

#include <algorithm>

#include "jit/formats/method_names.h"

namespace perfgap::jit {
namespace {

using profile::Frame;
using profile::FrameKind;
using profile::StackId;

class HeatCounter {
public:
    HeatCounter(CompilerRun& run, const profile::Profile& profile)
        : run_(run), profile_(profile), method_names_(run.names), methods_(profile.names.size()) {
        for (const Compilation& compilation : run.compilations) {
            has_c2_ = has_c2_ || compilation.tier == Tier::c2;
            if (!run.lists_all) continue;
            double& since = settled_since_.try_emplace(compilation.method, never).first.value();
            if (is_final(compilation.tier)) since = std::min(since, compilation.time);
        }
    }

    // The innermost frame, if it is a Java method's and tells how it ran.
    const Frame* java_leaf(StackId stack) const {
        const Frame* frame = java_frame(stack);
        return frame != nullptr && frame->kind != FrameKind::java ? frame : nullptr;
    }

    void add(const profile::Sample& sample, double time, bool late) {
        const Frame& leaf = *java_leaf(sample.stack);
        const Frame& host = add_calls(sample);
        const bool interpreted = leaf.kind == FrameKind::interpreted, low = !interpreted && is_low(host, time);
        if (host.kind == FrameKind::compiled) run_.heat.methods[method(host)].has_own_code = true;
        MethodHeat& heat = run_.heat.methods[method(leaf)];
        run_.heat.samples += sample.count;
        heat.self += sample.count;
        if (interpreted) heat.interpreted += sample.count;
        if (low) heat.low_tier += sample.count;
        if (leaf.kind == FrameKind::inlined) heat.inlined += sample.count;
        if (!late) return;
        run_.heat.late_samples += sample.count;
        heat.late += sample.count;
        if (interpreted || low) heat.late_slow += sample.count;
    }

private:
    static constexpr double never = std::numeric_limits<double>::infinity();

    const Frame* java_frame(StackId stack) const {
        if (stack == StackId::empty) return nullptr;
        const Frame& frame = profile_.frame(profile_.node(stack).frame);
        return is_java(frame.kind) && !profile_.names[frame.symbol].starts_with('[') ? &frame : nullptr;
    }

    NameId method(const Frame& frame) {
        NameId& name = methods_[index_of(frame.symbol)];
        if (name == NameId::empty) name = method_names_(profile_.names[frame.symbol]).name;
        return name;
    }

    // Counts the calls up to the first real one, and returns the frame whose code the sample is in. What is inlined
    // further out makes no difference to this sample.
    const Frame& add_calls(const profile::Sample& sample) {
        for (StackId at = sample.stack;; at = profile_.node(at).caller) {
            const Frame& callee = *java_frame(at);
            const Frame* caller = java_frame(profile_.node(at).caller);
            if (caller == nullptr || callee.kind == FrameKind::java) return callee;
            const bool inlined = callee.kind == FrameKind::inlined;
            const Tier tier = profiled_tier(inlined ? callee.tier : caller->tier);
            if (caller->kind != FrameKind::interpreted && (tier == Tier::none || is_optimised(tier))) {
                CallHeat& heat = run_.heat.calls[call_of(method(*caller), method(callee))];
                (inlined ? heat.inlined : heat.called) += sample.count;
            }
            if (!inlined) return callee;
        }
    }

    // Tier 1 is for trivial methods, unless C2 is switched off.
    bool is_low(const Frame& host, double time) {
        const Tier tier = profiled_tier(host.tier);
        if (tier != Tier::none) return tier == Tier::c1 ? !has_c2_ : !is_optimised(tier);
        const auto settled = settled_since_.find(method(host));
        return settled != settled_since_.end() && (time < settled->second || !has_c2_);
    }

    CompilerRun& run_;
    const profile::Profile& profile_;
    MethodNames method_names_;
    std::vector<NameId> methods_;  // by the profile's name
    tsl::robin_map<NameId, double> settled_since_;
    bool has_c2_ = false;
};

}  // namespace

void add_heat(CompilerRun& run, const profile::Profile& profile, int64_t origin, profile::TimeRange range) {
    const auto samples = profile.samples.find(profile::events::cpu);
    if (samples == profile.samples.end()) return;
    HeatCounter counter(run, profile);
    const auto counts = [&](const profile::Sample& sample) {
        return range.contains(sample.time) && counter.java_leaf(sample.stack) != nullptr;
    };
    const auto time_of = [&](const profile::Sample& sample) {
        return (static_cast<double>(sample.time) - static_cast<double>(origin)) / 1e9;
    };
    double first = std::numeric_limits<double>::max(), last = -first;
    for (const profile::Sample& sample : samples->second) {
        if (!counts(sample)) continue;
        first = std::min(first, time_of(sample));
        last = std::max(last, time_of(sample));
    }
    for (const profile::Sample& sample : samples->second) {
        if (counts(sample)) counter.add(sample, time_of(sample), time_of(sample) >= (first + last) / 2);
    }
}

}  // namespace perfgap::jit
