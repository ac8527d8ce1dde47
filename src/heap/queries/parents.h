#pragma once

#include <bit>
#include <numeric>

#include "heap/graph.h"

// For walking down the dominator tree, a level at a time.
namespace perfgap::heap {

// The objects whose children are wanted, each with the place of its node in the level. A bit for every object answers
// most questions from the CPU's cache.
class Parents {
public:
    explicit Parents(const Graph& graph) : objects_(graph.size()) {}

    void add(ObjectId id, uint32_t place) {
        if (runs_.empty() || runs_.back().place != place) runs_.push_back({members_.size(), place});
        members_.push_back(id);
    }

    // There must be a member.
    void seal() {
        const auto [lowest, highest] = std::ranges::minmax(members_);
        lowest_ = lowest;
        highest_ = highest;
        if (members_.size() == 1) return;
        is_member_.resize(objects_ / 64 + 1);
        for (const ObjectId id : members_) is_member_[id / 64] |= uint64_t{1} << id % 64;
        // Counting the bits before an object's gives its rank among the members.
        ranks_.resize(is_member_.size());
        std::transform_exclusive_scan(is_member_.begin(), is_member_.end(), ranks_.begin(), 0U, std::plus{},
                                      [](uint64_t bits) { return std::popcount(bits); });
        places_.resize(members_.size());
        for (size_t run = 0; run < runs_.size(); ++run) {
            const size_t end = run + 1 < runs_.size() ? runs_[run + 1].first : members_.size();
            for (size_t i = runs_[run].first; i < end; ++i) places_[rank_of(members_[i])] = runs_[run].place;
        }
    }

    // Calls `visit(index, place)` for each of the dominators that is a member.
    template <typename Visit>
    void find(std::span<const ObjectId> dominators, Visit visit) const {
        constexpr size_t block = 32;
        const ObjectId lowest = lowest_, width = highest_ - lowest_;
        for (size_t begin = 0; begin < dominators.size(); begin += block) {
            const size_t end = std::min(begin + block, dominators.size());
            if (end - begin == block) [[likely]] {
                // The compiler turns this first look into vector instructions.
                uint32_t between = 0;
                for (size_t i = 0; i < block; ++i) between += dominators[begin + i] - lowest <= width ? 1 : 0;
                if (between == 0) continue;
            }
            for (size_t i = begin; i < end; ++i) {
                const ObjectId id = dominators[i];
                if (id - lowest > width) continue;
                if (width == 0) {
                    visit(i, runs_.front().place);
                } else if ((is_member_[id / 64] >> id % 64 & 1) != 0) {
                    visit(i, places_[rank_of(id)]);
                }
            }
        }
    }

private:
    struct Stretch {
        size_t first = 0;
        uint32_t place = 0;
    };

    uint32_t rank_of(ObjectId id) const {
        return ranks_[id / 64] + std::popcount(is_member_[id / 64] & ((uint64_t{1} << id % 64) - 1));
    }

    size_t objects_;
    ObjectId lowest_ = 0, highest_ = 0;
    std::vector<ObjectId> members_;
    std::vector<Stretch> runs_;
    std::vector<uint64_t> is_member_;
    std::vector<uint32_t> ranks_, places_;
};

}  // namespace perfgap::heap
