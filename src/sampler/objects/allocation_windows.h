#pragma once

#include <cstdint>

#include "sampler/random.h"

namespace perfgap::sampler {

// Takes each object with the same chance, in a runtime whose allocation hook is too costly to be left on.
//
// The objects are numbered by the runtime's own counter and cut into strata. In each stratum one block is drawn in
// advance, the window, and only its objects are sampled, at a rate that is higher by the number of blocks. No clock
// has a say in that, so it does not matter how fast a site allocates, how much the hook slows it, or what period the
// program has. The hook can be turned on only at checks, so it is wanted as soon as the window is nearer than the
// program has recently got between two of them.
//
// For one thread at a time.
class AllocationWindows {
public:
    enum class Step { pass, take, window_closed };

    struct Check {
        uint64_t objects = 0;  // the runtime's counter
        int64_t cpu = 0;       // nanoseconds that the process has used since sampling began, or 0
        bool hooked = false;   // `on_object` has been called for each object since the last check
        bool regular = false;  // it would have come had nothing been sampled
    };

    AllocationWindows(double chance, uint64_t objects, uint64_t seed);

    Step on_object() { return ++objects_ <= next_ ? Step::pass : on_next(); }

    // Returns how many objects lay in strata that went by unobserved, such as within one long call of native code.
    uint64_t check(const Check& check);
    bool wants_hook() const { return objects_ + lead() >= window_begin_; }

    // The chance changes only between strata.
    void ask_for_chance(double chance) { next_chance_ = chance; }
    double chance() const { return chance_; }

    // Samples of one stratum share their luck. 0 if the window is the whole stratum, so that they do not.
    uint32_t stratum() const { return is_whole_ ? 0 : strata_; }

private:
    Step on_next();
    uint64_t lead() const;
    uint64_t blocks_for_next_stratum(uint64_t block) const;
    void begin_stratum();
    void draw_window(uint64_t from, uint64_t block);
    uint64_t draw_skip();

    double chance_, next_chance_;
    const uint64_t first_object_;
    Random random_;
    uint64_t objects_, next_ = 0;  // the number of the next object to take, or the window's end
    uint64_t stratum_begin_ = 0, stratum_end_, window_begin_ = 0, window_end_ = 0;
    double rate_ = 1;  // within the window
    bool is_whole_ = true;
    uint32_t strata_ = 0;

    uint64_t last_check_, last_regular_check_, regular_checks_ = 0, hooked_objects_ = 0;
    double longest_run_ = 0;  // between regular checks; it fades
    int64_t cpu_ = 0;
};

}  // namespace perfgap::sampler
