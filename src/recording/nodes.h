#pragma once

#include "recording/dense_ids.h"

namespace perfgap::recording {

// The call tree that a writer knows. The new nodes of a stack get ids in a row, so only the first of them is hashed,
// and the others are found right behind their callers.
class Nodes {
public:
    struct Node {
        uint32_t caller = 0, frame = 0;

        bool operator==(const Node&) const = default;
    };

    // Ids count up from `first`.
    explicit Nodes(uint32_t first = 1) : first_(first) {}

    uint32_t id_of(Node node) {
        uint32_t id = node.caller + 1;
        if (id != end() && at(id) != node) id = forks_.try_emplace({node.caller, node.frame}, end()).first->second;
        if (id == end()) nodes_.push_back(node);
        return id;
    }

    uint32_t first() const { return first_; }
    uint32_t end() const { return first_ + static_cast<uint32_t>(nodes_.size()); }
    size_t size() const { return nodes_.size(); }
    bool has(uint32_t id) const { return id - first_ < nodes_.size(); }
    // A forgotten node has frame 0, like the root.
    Node at(uint32_t id) const { return has(id) ? nodes_[id - first_] : Node{}; }

    void forget() {
        first_ = end();
        nodes_.clear();
        forks_.clear();
    }

private:
    uint32_t first_;
    PagedVector<Node> nodes_;
    DenseIds<std::array<uint32_t, 2>> forks_;
};

}  // namespace perfgap::recording
