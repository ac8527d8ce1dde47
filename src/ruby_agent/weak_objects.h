#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "ruby_agent/vm.h"

namespace perfgap::ruby {

// The thread that writes may read these, but not follow `object`.
struct WeakObject {
    std::atomic<Value> object;  // 0 once it is known to be dead
    std::atomic<uint64_t> bytes = 0;
    uint32_t born = 0;      // the number of collections before it
    bool is_block = false;  // of malloc, and `object` is its address
};

// Weak references to objects of any kind, frozen and internal ones too.
//
// When marking has ended and before anything is swept, an object that is not marked is dead. That needs no hook on
// each object that is freed, no object ids and no WeakMap. An entry is dropped when nobody else has it.
class WeakObjects {
public:
    // From now on `on_end_of_marking` must be called for each collection.
    // `without_large_blocks` says that those are sampled by themselves.
    void begin(bool without_large_blocks);
    // Leaves the entries as they are, and never looks at their objects again.
    void end();

    std::shared_ptr<WeakObject> add(Value object);
    // Returns whether it was a major collection.
    bool on_end_of_marking();
    // A dead block is freed only when its owner is swept.
    void note_sweeping();
    void on_compaction();

    // False if a collection went by without notice, after which no object may be touched.
    bool are_in_step() const;

    // Takes the sizes of those that have reached an age.
    void measure(uint32_t min_age);
    // What an object of this size counts for in the live heap.
    size_t live_size(Value object, size_t size) const;

    // From any thread.
    uint32_t age_of(const WeakObject& weak) const;
    uint32_t collections() const { return collections_; }

private:
    using List = std::vector<std::shared_ptr<WeakObject>>;

    List young_, old_;  // only a major collection frees the old
    uint64_t major_collections_ = 0;
    bool without_large_blocks_ = false;
    std::atomic<uint32_t> collections_ = 0, swept_collections_ = 0;
};

}  // namespace perfgap::ruby
