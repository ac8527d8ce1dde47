#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace perfgap::causes {

// What holds the work up, other than its own running.
enum class WaitPart : uint8_t {
    io,
    sleep,
    queue,
    lock,
    vm_lock,            // Ruby's, held by a thread that does something else
    crowding,           // the program's other threads have the CPUs
    called_collection,  // System.gc or GC.start
    safepoint,
    cpu_queue,  // anything else has the CPUs
};

inline constexpr size_t part_count = 9;

// The module of its entries in a ledger.
constexpr std::string_view module_of(WaitPart part) {
    constexpr std::array<std::string_view, part_count> modules{"I/O",         "sleeps",     "queues",
                                                               "lock waits",  "VM lock",    "other threads",
                                                               "explicit GC", "safepoints", "waits for a CPU"};
    return modules[static_cast<size_t>(part)];
}

}  // namespace perfgap::causes
