#pragma once

#include "os/waiting.h"

namespace perfgap::heap {

// Long passes call this now and then, so that inside an os::InterruptScope a signal ends them with os::Interrupted.
inline void stop_if_interrupted() {
    os::wait_until([] { return true; });
}

}  // namespace perfgap::heap
