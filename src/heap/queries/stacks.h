#pragma once

#include "heap/values.h"

namespace perfgap::heap {

// An object that a thread's stack refers to.
struct StackReference {
    ObjectId object = none;
    uint32_t frame = none;  // `none` where the dump does not say
    // What the object retains, if the thread alone keeps it. Of several frames, the outermost has it: it keeps it
    // longest.
    uint64_t retained = 0;
    bool shared = false;  // something besides the thread keeps it too
};

struct ThreadStack {
    const Thread* thread = nullptr;
    ObjectId object = none;  // `none` if the dump lacks it
    uint64_t retained = 0;
    std::vector<StackReference> references;  // by frame from the innermost, and then largest first
};

// Largest first.
std::vector<ThreadStack> thread_stacks(const Graph& graph);

std::string thread_name(const Values& values, const Thread& thread);

}  // namespace perfgap::heap
