#pragma once

#include <cstdint>
#include <limits>

namespace perfgap::heap {

// The least of many distances from an object to the next one in the dump. Objects do not overlap, so it is never
// below the true size, and it is the true size as soon as one object has a direct neighbour.
struct LeastGap {
    static constexpr int64_t unseen = std::numeric_limits<int64_t>::max();

    int64_t bytes = unseen;
    uint64_t times = 0;  // that it was seen
    uint64_t of = 0;     // distances in all

    void add(int64_t gap) { merge({gap, 1, 1}); }
    void merge(const LeastGap& other) {
        of += other.of;
        if (other.bytes < bytes) [[unlikely]] {
            bytes = other.bytes;
            times = 0;
        }
        times += other.bytes == bytes ? other.times : 0;
    }
};

// For arrays, the distance less the elements, which leaves the header and padding.
struct SizeEvidence {
    LeastGap gap;                  // for arrays of references, taking them to be 4 bytes wide
    LeastGap gap_wide_references;  // the same for 8
};

}  // namespace perfgap::heap
