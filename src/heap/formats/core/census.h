#pragma once

#include "heap/formats/core/address_bits.h"
#include "heap/formats/core/objects.h"
#include "heap/index/facts.h"

namespace perfgap::heap::core {

// What the first walk of the heap finds.
struct Census {
    // Only a walk from its start tells where a stretch's objects are. Later walks can take these parts at the same
    // time.
    struct Part {
        const Stretch* stretch = nullptr;
        uint64_t begin = 0, end = 0, objects = 0;
    };

    AddressBits starts;
    std::vector<Part> parts;
    std::vector<ObjectTotal> by_class;
    std::vector<uint64_t> continuations;  // they hold the stacks of virtual threads
    std::map<uint64_t, DetachedArray> detached_arrays;
    uint64_t undecoded_bytes = 0, arrays_without_elements = 0;
    bool lacks_references = false;  // some of those arrays had them
};

Census take_census(const Heap& heap, size_t classes, const Progress& progress);

}  // namespace perfgap::heap::core
