#pragma once

#include <functional>
#include <limits>

#include "base/error.h"

namespace perfgap::os {

inline constexpr double forever = std::numeric_limits<double>::infinity();

// Seconds on CLOCK_MONOTONIC, the clock of recordings.
double now();

class Interrupted : public Error {
public:
    explicit Interrupted(int number) : Error("interrupted"), signal(number) {}
    int signal;
};

// While one exists, SIGINT, SIGTERM and SIGHUP make the next wait throw Interrupted, once, so that cleaning up can
// wait again.
class InterruptScope {
public:
    InterruptScope();
    InterruptScope(const InterruptScope&) = delete;
    ~InterruptScope();
};

// Long passes call this now and then.
void throw_if_interrupted();

// Asks `done` many times a second and after each wake_waiters(). False if `seconds` passed first.
bool wait_until(const std::function<bool()>& done, double seconds = forever);
void wake_waiters();

}  // namespace perfgap::os
