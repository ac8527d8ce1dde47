#pragma once

#include <string>

namespace perfgap::test {

// For the start of a script: `start COMMAND...` runs tests/java/Hoarder, waits until it is ready, and sets $pid.
// Whatever was started ends with the script.
inline const std::string with_hoarder = R"(set -eu
trap 'set +e; { kill $(jobs -p); kill -CONT $(jobs -p); } 2>/dev/null || true' EXIT
start() {
    : >jvm.log
    env --default-signal "$@" >>jvm.log 2>&1 &
    pid=$!
    until grep -q ready jvm.log; do kill -0 $pid; sleep 0.05; done
}
)";

}  // namespace perfgap::test
