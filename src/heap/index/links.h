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

    // An entry is `none` where the dump lacks the target, or a referent is null.
    std::span<const ObjectId> from(ObjectId id) const {
        return {targets_.data() + first_[id], targets_.data() + first_[size_t{id} + 1]};
    }

    [[gnu::always_inline]] void prefetch(ObjectId id) const { first_.prefetch(id); }
    [[gnu::always_inline]] void prefetch_targets(ObjectId id) const {
        __builtin_prefetch(targets_.data() + first_[id]);
    }
    void release(size_t begin, size_t end) const {
        targets_.release(first_[begin], first_[end]);
        first_.release(begin, end);
    }
    void release() const { release(0, objects()); }

private:
    WideColumn first_;
    Column<ObjectId> targets_;
};

}  // namespace perfgap::heap
