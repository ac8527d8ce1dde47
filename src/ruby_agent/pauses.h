#pragma once

#include <atomic>
#include <ctime>
#include <vector>

#include "ruby_agent/methods.h"
#include "sampler/output/pause_log.h"

namespace perfgap::ruby {

// The collector's pauses: the steps in which it marks from the roots, each with the sweeping that follows at once.
// There is one in a process. Its own methods need the VM lock.
//
// A hook on the collector would slow all allocation in 3.1 and 3.2, and can crash a program with Ractors. But Ruby
// reads the process's CPU clock around each step, for `GC.total_time`, and those calls tell when it began and ended.
class Pauses {
public:
    explicit Pauses(Methods& methods);

    // To ask for causes makes Ruby create symbols, which a launch that is timed goes without.
    void begin(sampler::PauseLog& log, bool with_causes);
    void end() { log_ = nullptr; }

    void on_marking();
    // At a safe point, after the methods are named.
    void release_samples();

private:
    static int read_clock(clockid_t clock, timespec* time);
    bool is_same_pause() const;
    void close_pause();

    Methods& methods_;
    sampler::PauseLog* log_ = nullptr;
    bool is_hooked_ = false, with_causes_ = false;
    std::vector<sampler::RawPause> held_;

    // Any Ractor may read the clock.
    std::atomic<bool> is_in_pause_ = false;
    std::atomic<int64_t> last_reading_ = 0, last_reading_in_pause_ = 0;
    std::atomic<uint64_t> objects_ = 0, collections_ = 0;
};

}  // namespace perfgap::ruby
