#pragma once

#include "heap/values.h"

// The memory that live collections and arrays hold but do not use.
namespace perfgap::heap {

// One collection or array that is empty or sparse.
struct Slack {
    ObjectId id = none;
    uint64_t size = 0, capacity = 0;
    uint64_t wasted_bytes = 0;  // all of it if it is empty, and otherwise the room that it does not need
};

struct SlackTotals {
    ClassId type = none;
    ClassId holder = none;  // see SlackCensus
    uint64_t count = 0;
    ObjectTotal empty, sparse;  // with the bytes that they waste
    Slack worst;

    uint64_t wasted_bytes() const { return empty.bytes + sparse.bytes; }
    SlackTotals& operator+=(const SlackTotals& more);
};

// Each list has the most wasteful first.
struct SlackCensus {
    std::vector<SlackTotals> by_class;
    std::vector<SlackTotals> by_holder;  // by class, and by the class of the referrer; `count` is of the wasteful only
    std::vector<Slack> worst;            // up to the limit
};

// Sparse means filled to less than `least_fill`. An array of references is filled where it is not null, and an array
// of primitives up to its last element that is not zero. The arrays of strings and collections count as part of them.
SlackCensus find_slack(const Values& values, double least_fill, size_t limit);

}  // namespace perfgap::heap
