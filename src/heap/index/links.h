#pragma once

#include "heap/index/columns.h"
#include "heap/model.h"

namespace perfgap::heap {

// The references between objects.
class Links {
public:
    explicit Links(const Path& index)
        : first_(index / columns::first_reference), targets_(index / columns::references) {}

    size_t objects() const { return first_.size() - 1; }

    // How many references the objects before this one have.
    [[gnu::always_inline]] uint64_t first(size_t id) const { return first_[id]; }

    // An entry is `none` where the dump lacks the target, or a referent is null.
    [[gnu::always_inline]] std::span<const ObjectId> from(ObjectId id) const { return from(id, size_t{id} + 1); }
    [[gnu::always_inline]] std::span<const ObjectId> from(size_t begin, size_t end) const {
        return {targets_.data() + first_[begin], targets_.data() + first_[end]};
    }

    [[gnu::always_inline]] void prefetch(ObjectId id) const { first_.prefetch(id); }
    [[gnu::always_inline]] void prefetch_targets(ObjectId id) const {
        __builtin_prefetch(targets_.data() + first_[id]);
    }
    void release_targets(size_t begin, size_t end) const { targets_.release(first_[begin], first_[end]); }
    void release(size_t begin, size_t end) const {
        release_targets(begin, end);
        first_.release(begin, end);
    }
    void release() const { release(0, objects()); }

private:
    WideColumn first_;
    Column<ObjectId> targets_;
};

}  // namespace perfgap::heap
