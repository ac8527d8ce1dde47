#pragma once

#include "heap/index/reachability.h"

namespace perfgap::heap {

// The references that are not edges of the search tree, from number to number. They are in buckets of targets, so that
// the work on one bucket stays within the CPU's cache.
struct Shortcuts {
    static constexpr int bucket_bits = 16;
    static constexpr uint32_t bucket_size = 1U << bucket_bits;

    std::vector<uint64_t> starts;  // by bucket, with one more at the end
    Scratch<uint32_t> sources;
    Scratch<uint16_t> places;  // of targets within their buckets
};

// Objects are numbered from 1 in the order of a depth-first search. 0 stands for all the roots together.
struct SearchTree {
    Scratch<uint32_t> numbers;  // by object; 0 for an unreachable one
    Scratch<uint32_t> parents;  // by number
    uint32_t last_number = 0;
    Shortcuts shortcuts;
};

// A depth-first search cannot be shared between CPUs, and each of its steps waits for memory. So all CPUs first copy
// the references that hold their targets into records that point straight at one another, which leaves it one read a
// step, and all CPUs work out the shortcuts from what it leaves behind.
class DepthFirstSearch {
public:
    DepthFirstSearch(const Path& index, Reachability reachability, const ScratchSpace& space,
                     uint32_t most_handles = none);

    // The part that takes one CPU.
    void run();

    SearchTree finish();

private:
    // A record is a word, then the handles of its targets. That word counts them until the object has a number, and
    // then holds the number. A handle counts words, or larger units if there are more than 32 bits can count.
    using Handle = uint32_t;
    using Targets = std::span<Handle>;
    // The word of the target that is being searched counts those after it meanwhile.
    struct Pending {
        Handle source;
        uint32_t word;
    };

    Handle handle_of(uint64_t id, uint64_t first_reference) const {
        return id + ((first_reference + (uint64_t{1} << shift_) - 1) >> shift_);
    }
    uint32_t* record(Handle handle) const { return &words_[uint64_t{handle} << shift_]; }
    bool is_seen(Handle handle) const { return (seen_[handle / 64] >> handle % 64 & 1) != 0; }
    void mark_seen(Handle handle) const { seen_[handle / 64] |= uint64_t{1} << handle % 64; }

    void copy_references(const Reachability& reachability, uint64_t begin, uint64_t end) const;
    Targets enter(Handle handle, uint32_t parent);
    void look_ahead(Targets targets) const;
    Targets from_next_new(Targets targets) const;
    void search_from(Handle source, Pending* stack);
    template <typename Visit>
    void for_each_record(uint64_t begin, uint64_t end, Visit visit) const;

    const ScratchSpace& space_;
    Links links_;
    int shift_ = 0;
    Scratch<uint32_t> words_;
    Scratch<uint64_t> seen_;  // a bit for each handle
    std::vector<Handle> entries_;
    SearchTree tree_;
};

}  // namespace perfgap::heap
