#pragma once

#include <span>
#include <vector>

#include "profile/formats/builder.h"

namespace perfgap::profile {

// Stacks that come in no order would miss the CPU's cache at every branch of the tree, when it is built and whenever it
// is walked. This collects them, and adds those that start alike one after another.
class alignas(64) StackBatch {
public:
    // Has the frames that the stacks refer to. With its own, a batch can be filled on any thread.
    Builder frames{""};

    void reserve(size_t stack_count, size_t frame_count);
    // Returns the room for its frames, outermost first. They may go by any small numbers until `sort`.
    std::span<FrameId> add(size_t depth);
    // `frame_by_number` says which of `frames` those numbers mean.
    void sort(std::span<const FrameId> frame_by_number);

    // Appends their ids, in the order in which they came.
    void insert_into(Builder& builder, std::vector<StackId>& ids) const;

private:
    struct Stack {
        unsigned __int128 likeness = 0;  // stacks that start alike have the same top bits
        size_t begin = 0;
        uint32_t depth = 0, number = 0;
    };

    std::vector<FrameId> content_;  // of each stack, outermost first
    std::vector<Stack> stacks_;
};

}  // namespace perfgap::profile
