#pragma once

#include "heap/queries/outside_memory.h"
#include "heap/queries/paths.h"
#include "heap/queries/suspects.h"

// Suspects, with what people know them by.
namespace perfgap::heap {

struct LeakSuspect : Suspect {
    enum class Kind : uint8_t { object, chain, group, thread_local_variable, class_value, stopped_loaders, outside };

    Kind kind = Kind::object;
    OutsideKind outside = OutsideKind::direct;
    RootPath path;  // to the accumulation point, or else the example

    // Of the accumulation point. Stopped loaders may have several, with the most loaders first.
    std::vector<HolderTotal> holders;
    ObjectId held = none;             // what the holder refers to
    ObjectId collection = none;       // around the accumulation point
    std::optional<uint64_t> entries;  // of that, or of all the values of a thread-local
    std::optional<Holder> mostly_in;  // another holder, within it, of most of its bytes
    std::string usual_frame;          // of a group of threads: where most are in the program's own code
};

struct LeakSurvey {
    std::vector<LeakSuspect> suspects;  // largest first
    std::vector<OutsideHolding> outside;
    uint64_t tracer_bytes = 0;  // Ruby's record of where each object was allocated, which is no suspect
};

// A suspect has that share of the heap, and `least_bytes`. Stopped class loaders are one whatever their size.
LeakSurvey survey_leaks(const Values& values, double least_share, uint64_t least_bytes);

}  // namespace perfgap::heap
