#pragma once

#include "heap/queries/containers.h"

namespace perfgap::heap {

// What a walk over the first entries of a collection has learned.
struct Containers::Survey {
    static constexpr uint64_t stride = 4096;  // entries from one bookmark to the next

    // Where a walk can go on from. Each kind of loop gives the index and the nodes a meaning of its own.
    struct Bookmark {
        uint64_t position = 0;  // how many entries come before
        uint64_t index = 0;
        std::vector<ObjectId> nodes;
    };

    std::vector<Bookmark> bookmarks;
    uint64_t entries = 0;
    bool is_whole = false;

    // Of a whole one.
    void save(const Path& file) const;
    static Survey load(const Path& file);
};

}  // namespace perfgap::heap
