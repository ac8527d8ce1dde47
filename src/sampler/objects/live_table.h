#pragma once

#include <optional>
#include <span>
#include <vector>

#include "recording/writer.h"
#include "sampler/objects/chances.h"
#include "sampler/output/sample_buffers.h"
#include "sampler/random.h"

namespace perfgap::sampler {

// A garbage collection that has ended. It could free only objects that were allocated before it began: all of those
// if it is `whole`, and otherwise only those that it would have moved had they lived.
struct Collection {
    int64_t began = 0;
    bool whole = false;
};

// A runtime's weak references.
class WeakHandles {
public:
    // Empty if the object has been freed. Otherwise its address, or 0 if that is unknown.
    virtual std::optional<uintptr_t> find(uintptr_t handle) = 0;
    virtual void release(uintptr_t handle) = 0;
    // For a runtime that itself knows an object's present size and age. False if the object has been freed.
    virtual bool refresh(uintptr_t, recording::Pick&) { return true; }

protected:
    ~WeakHandles() = default;
};

// The sampled objects that have not been seen to die, and their ages; likewise the memory outside the heap that comes
// with `live`. For one thread at a time.
//
// A full table is thinned as if it had been sampled at a longer interval, so its sums stay unbiased and a heap of any
// size fits. The interval falls again when there is room.
class LiveTable {
public:
    struct Entry {
        recording::Pick pick;  // its time is that of the allocation
        ObjectPlace place;
        Event event = Event::live;
    };

    LiveTable(WeakHandles& handles, size_t capacity, uint64_t seed)
        : handles_(handles), capacity_(capacity), random_(seed) {}

    // Takes over the handle.
    void add(Entry entry);

    // Drops the dead and ages the others, given the collections since the last call. Objects that are younger than
    // all of those cost no look-up.
    void update(std::span<const Collection> collections);

    void refresh();
    // Its `younger_bytes` are those of young objects that are not in the table.
    void write_snapshot(recording::Writer& writer, recording::Snapshot snapshot) const;
    // A sample of those that have been dropped as dead since the last call.
    void write_deaths(recording::Writer& writer, int64_t time);
    void clear();
    // For when the writer has forgotten its ids.
    void carry_over(recording::Writer::Known known, recording::Writer& writer);

    std::span<const Entry> entries() const { return entries_; }

private:
    bool stays_after_thinning(Entry& entry);
    bool stays_after(std::span<const Collection> collections, Entry& entry);
    bool drop_as_dead(Entry entry);

    template <typename Stays>
    void keep_if(Stays stays);

    WeakHandles& handles_;
    uint64_t interval_ = 0;
    const size_t capacity_;
    Random random_;
    recording::PagedVector<Entry> entries_;
    ChancesByStack death_chances_;
    std::vector<Entry> deaths_;
};

}  // namespace perfgap::sampler
