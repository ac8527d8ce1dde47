#pragma once

#include <map>
#include <random>

#include "base/text.h"
#include "profile/profile.h"

namespace perfgap::test {

// Mean samples per launch, by stack, such as "main;parse". Frames without a dot are native.
using MeanSamples = std::map<std::string, double>;

// One launch, on a machine whose speed varies by a tenth. Stacks under "compile" and "collect" are the runtime's.
inline profile::Profile sample(const MeanSamples& program, std::mt19937_64& random) {
    using namespace profile;
    Profile profile{.threads = {Thread{}}, .processes = {Process{.name = "App"}}};
    const double slowness = std::lognormal_distribution<double>(0, 0.1)(random);
    for (const auto& [stack, mean] : program) {
        StackId leaf = StackId::empty;
        bool is_native = false;
        for (const std::string_view name : split(stack, ';')) {
            is_native = name.find('.') == std::string_view::npos;
            profile.frames.push_back(
                {profile.names.intern(name), {}, is_native ? FrameKind::native : FrameKind::compiled});
            profile.stacks.push_back({leaf, static_cast<FrameId>(profile.frames.size() - 1)});
            leaf = static_cast<StackId>(profile.stacks.size() - 1);
        }
        const NameId module = profile.names.intern(stack.starts_with("compile;")   ? modules::compiler
                                                   : stack.starts_with("collect;") ? modules::gc
                                                   : is_native                     ? "libc.so.6"
                                                                                   : modules::compiled);
        for (int n = std::poisson_distribution<int>(mean * slowness)(random); n > 0; --n) {
            profile.samples["cpu"].push_back({.weight = 1, .stack = leaf, .module = module});
        }
    }
    return profile;
}

}  // namespace perfgap::test
