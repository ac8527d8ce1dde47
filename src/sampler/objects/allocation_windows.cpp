#include "sampler/objects/allocation_windows.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace perfgap::sampler {
namespace {

constexpr uint64_t block_objects = 4096, least_lead = 16384, least_regular_checks = 4;
constexpr double lead_per_run = 1.5;
// A long run is half forgotten after this many times its own length.
constexpr double runs_per_half_life = 32;
// The share of the objects that should pass the hook, and the share above which turning it off is not worth while.
constexpr double wanted_duty = 0.08, worst_duty = 0.75;
// These keep a stratum small beside the number of samples that a site needs, and beside the whole recording.
constexpr double most_samples_per_stratum = 64, least_strata = 4;
// The hook stays on while it has seen fewer than one object in so many nanoseconds, which costs under 1%.
constexpr int64_t cpu_per_free_object = 6000;

}  // namespace

AllocationWindows::AllocationWindows(double chance, uint64_t objects, uint64_t seed)
    : chance_(chance),
      next_chance_(chance),
      first_object_(objects),
      random_(seed),
      objects_(objects),
      stratum_end_(objects),
      last_check_(objects),
      last_regular_check_(objects) {
    begin_stratum();
}

uint64_t AllocationWindows::lead() const {
    return std::max(least_lead, static_cast<uint64_t>(lead_per_run * longest_run_));
}

uint64_t AllocationWindows::blocks_for_next_stratum(uint64_t block) const {
    if (regular_checks_ < least_regular_checks) return 1;
    if (static_cast<int64_t>(hooked_objects_) * cpu_per_free_object < cpu_) return 1;
    const auto hooked = static_cast<double>(lead() + block);
    const double objects = std::min({hooked / wanted_duty, most_samples_per_stratum / chance_,
                                     static_cast<double>(stratum_end_ - first_object_) / least_strata,
                                     static_cast<double>(block) / chance_});
    return hooked > worst_duty * objects ? 1 : static_cast<uint64_t>(objects) / block;
}

void AllocationWindows::begin_stratum() {
    chance_ = next_chance_;
    const uint64_t blocks = blocks_for_next_stratum(block_objects);
    stratum_begin_ = stratum_end_;
    stratum_end_ += blocks * block_objects;
    is_whole_ = blocks == 1;
    strata_ += is_whole_ ? 0 : 1;
    draw_window(stratum_begin_, block_objects);
}

// The window stands for the whole stratum, even if it is drawn from only the end of it.
void AllocationWindows::draw_window(uint64_t from, uint64_t block) {
    window_begin_ = from + block * random_.below(static_cast<int64_t>((stratum_end_ - from) / block));
    window_end_ = window_begin_ + block;
    rate_ = chance_ * static_cast<double>(stratum_end_ - stratum_begin_) / static_cast<double>(block);
    next_ = std::min(window_begin_ + draw_skip(), window_end_);
}

// Geometric, as if a coin had been thrown for each object.
uint64_t AllocationWindows::draw_skip() {
    if (rate_ >= 1) return 0;
    const double uniform = static_cast<double>((random_.next() >> 11) + 1) * 0x1p-53;
    return static_cast<uint64_t>(std::log(uniform) / std::log1p(-rate_));
}

AllocationWindows::Step AllocationWindows::on_next() {
    const bool closed = next_ == window_end_;
    while (next_ == window_end_ && next_ < objects_) begin_stratum();
    if (next_ >= objects_) return closed ? Step::window_closed : Step::pass;
    next_ = std::min(next_ + 1 + draw_skip(), window_end_);
    return Step::take;
}

uint64_t AllocationWindows::check(const Check& check) {
    objects_ = check.objects;
    cpu_ = std::max(cpu_, check.cpu);
    const uint64_t since_last = objects_ - std::exchange(last_check_, objects_);
    if (check.regular) {
        ++regular_checks_;
        const auto run = static_cast<double>(objects_ - std::exchange(last_regular_check_, objects_));
        longest_run_ = std::max(run, longest_run_ - run * std::log(2) / runs_per_half_life);
    }
    if (check.hooked) {
        hooked_objects_ += since_last;
        return 0;
    }
    uint64_t missed = 0;
    while (objects_ > window_begin_) {
        if (objects_ + block_objects <= stratum_end_) {
            draw_window(objects_, block_objects);
        } else {
            missed += stratum_end_ - stratum_begin_;
            begin_stratum();
        }
    }
    return missed;
}

}  // namespace perfgap::sampler
