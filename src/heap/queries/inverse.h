#pragma once

#include "heap/graph.h"

namespace perfgap::heap {

// For each object, those that point to it in some way. It is made when it is first needed, and then kept in the index.
class Inverse {
public:
    enum class Of : uint8_t { references, dominators };

    Inverse(const Graph& graph, Of relation);

    static bool is_made(const Graph& graph, Of relation);

    // Ascending. One that points to it several times comes as often.
    std::span<const ObjectId> to(ObjectId id) const {
        return sources_.values().subspan(starts_[id], starts_[size_t{id} + 1] - starts_[id]);
    }

private:
    explicit Inverse(const Path& folder);

    WideColumn starts_;
    Column<ObjectId> sources_;
};

}  // namespace perfgap::heap
