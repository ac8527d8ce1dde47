#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "recording/nodes.h"

namespace perfgap::recording {

// Codes the new nodes of the call tree. A new stack seldom has new calls: mostly it is a known stretch of calls below
// another caller. So a row either gives one frame, or repeats the frames that lead to an earlier node.
class BranchCoder {
public:
    uint32_t first_uncoded() const { return coded_; }

    // Calls `put_row` with the two columns of each row, for the nodes that were added since the last call.
    template <typename Function>
    void take_rows(const Nodes& nodes, const Function& put_row) {
        std::vector<std::array<uint64_t, 2>> rows;
        while (coded_ < nodes.end()) {
            uint32_t leaf = coded_;
            while (leaf + 1 < nodes.end() && nodes.at(leaf + 1).caller == leaf) ++leaf;
            rows.clear();
            for (uint32_t last = leaf; last >= coded_;) {
                const Match match = longest_match(nodes, last, std::min(last - coded_ + 1, max_repeat));
                const uint32_t first = last + 1 - std::max(match.length, 1U);
                const uint64_t distance = first - nodes.at(first).caller;
                rows.push_back({distance * (max_repeat + 1) + match.length,
                                match.length > 0 ? first - match.node : nodes.at(last).frame});
                last = first - 1;
            }
            std::for_each(rows.rbegin(), rows.rend(), put_row);
            for (; coded_ <= leaf; ++coded_) {
                for (const size_t slot : slots_of(nodes, coded_)) latest_[slot] = coded_;
            }
        }
    }

private:
    struct Match {
        uint32_t node = 0, length = 0;
    };
    static constexpr std::array<int, 2> context_lengths{2, 6};

    // The places in `latest_` for the last few frames of a stack.
    std::array<size_t, context_lengths.size()> slots_of(const Nodes& nodes, uint32_t id) {
        if (latest_.empty()) latest_.resize(1 << 16);
        std::array<size_t, context_lengths.size()> slots{};
        uint64_t hash = 0;
        for (int length = 0, context = 0; length < context_lengths.back(); id = nodes.at(id).caller) {
            hash = scramble(hash + nodes.at(id).frame);
            if (++length == context_lengths[context]) slots[context++] = hash % latest_.size();
        }
        return slots;
    }

    Match longest_match(const Nodes& nodes, uint32_t last, uint32_t most) {
        Match best;
        for (const size_t slot : slots_of(nodes, last)) {
            Match match{latest_[slot]};
            for (Nodes::Node other = nodes.at(match.node);
                 match.length < most && other.frame != 0 && other.frame == nodes.at(last - match.length).frame;
                 other = nodes.at(other.caller)) {
                ++match.length;
            }
            if (match.length > std::max(best.length, 1U)) best = match;
        }
        return best;
    }

    uint32_t coded_ = 1;            // the first node without a row
    PagedVector<uint32_t> latest_;  // by a hash of its last frames, the latest node that has a row
};

}  // namespace perfgap::recording
