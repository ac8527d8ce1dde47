#include "jit/run.h"

namespace perfgap::jit {

// A second compilation while the first is still in use is of another method that looks the same.
void mark_repeats(CompilerRun& run) {
    tsl::robin_map<uint64_t, uint32_t, NumberHash> replaceable;  // a bit for each tier, by identity
    replaceable.reserve(run.compilations.size() / 2);
    for (Compilation& compilation : run.compilations) {
        const auto [entry, is_new] = replaceable.try_emplace(compilation.identity);
        compilation.is_first = is_new;
        if (compilation.osr) continue;
        const uint32_t bit = 1U << index_of(compilation.tier);
        uint32_t& tiers = entry.value();
        compilation.is_recompilation = (tiers & bit) != 0;
        tiers = compilation.retired || !run.tells_retirements ? tiers | bit : tiers & ~bit;
    }
}

}  // namespace perfgap::jit
