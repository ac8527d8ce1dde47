#pragma once

#include <map>
#include <optional>

#include "base/file.h"
#include "heap/model.h"

namespace perfgap::heap {

// What OpenJ9's text dump adds to a heap dump.
struct Javacore {
    // An object that a thread has locked or waits on.
    struct Monitor {
        uint64_t address = 0;
        std::string class_name;
        uint32_t thread = none, frame = none;
    };
    std::vector<Thread> threads;  // old VMs give no addresses
    std::vector<Monitor> monitors;
    uint64_t boot_loader = 0;
    std::map<std::string, uint64_t> loaders_by_class;  // 0 where several loaders have a class of the name
    int64_t taken_at_ms = 0;
};

Javacore parse_javacore(std::string_view text);

// The javacore beside a dump: javacore.DATE.TIME.PID.N.txt of the same process and moment, or one named after the dump.
std::optional<Path> find_javacore(const Path& dump);

}  // namespace perfgap::heap
