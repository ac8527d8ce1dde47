#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "base/large_vectors.h"

namespace perfgap::profile {

// Grows a tree in which no node has two children with one label. A Node begins with two 32-bit numbers: the index of
// its parent, and its label. Node 0 is the root.
//
// Stacks have long runs without a branch, where a node's only child is the next node. So only the other children are
// listed, by their indexes alone. Most are listed at about their parent's index, so that one who adds similar stacks
// after each other stays within the CPU's cache. Those that find no room there are in a hash table.
template <typename Node>
class ChildIndex {
public:
    // The index of the node that equals `wanted`, which is added if there is none.
    [[gnu::always_inline]] uint32_t find_or_add(std::vector<Node>& nodes, Node wanted) {
        const size_t next = size_t{words_of(wanted)[0]} + 1;
        if (next == nodes.size()) {
            append_large(nodes, wanted);
        } else if (bits_of(nodes[next]) != bits_of(wanted)) {
            return find_or_add_branch(nodes, wanted);
        }
        return static_cast<uint32_t>(next);
    }

private:
    static std::array<uint32_t, 2> words_of(const Node& node) {
        std::array<uint32_t, 2> words{};
        std::memcpy(&words, &node, sizeof words);
        return words;
    }
    static uint64_t bits_of(const Node& node) { return std::bit_cast<uint64_t>(words_of(node)); }

    uint32_t& slot_for(const std::vector<Node>& nodes, Node wanted) {
        for (size_t place = mix_bits(bits_of(wanted));; ++place) {
            uint32_t& slot = slots_[place & (slots_.size() - 1)];
            if (slot == 0 || bits_of(nodes[slot]) == bits_of(wanted)) return slot;
        }
    }

    [[gnu::noinline]] uint32_t find_or_add_branch(std::vector<Node>& nodes, Node wanted) {
        constexpr size_t reach = 16, tries = 3, growth = 4096;
        const size_t near = words_of(wanted)[0] + mix_bits(bits_of(wanted)) % reach;
        if (near + tries > near_.size()) {
            if (near + growth > near_.capacity()) reserve_large(near_, std::max(nodes.capacity(), near) + 2 * growth);
            near_.resize(near + growth);
        }
        for (uint32_t& slot : std::span(near_).subspan(near, tries)) {
            if (slot == 0) return slot = add(nodes, wanted);
            if (bits_of(nodes[slot]) == bits_of(wanted)) return slot;
        }
        if (const uint32_t found = slot_for(nodes, wanted); found != 0) return found;
        if (2 * ++hashed_ > slots_.size()) {
            for (const uint32_t node : std::exchange(slots_, large_vector<uint32_t>(4 * slots_.size()))) {
                if (node != 0) slot_for(nodes, nodes[node]) = node;
            }
        }
        const uint32_t node = add(nodes, wanted);
        return slot_for(nodes, wanted) = node;
    }

    static uint32_t add(std::vector<Node>& nodes, Node node) {
        append_large(nodes, node);
        return static_cast<uint32_t>(nodes.size() - 1);
    }

    std::vector<uint32_t> near_;                               // 0 where free
    std::vector<uint32_t> slots_ = std::vector<uint32_t>(64);  // a power of two; 0 where free
    size_t hashed_ = 0;
};

}  // namespace perfgap::profile
