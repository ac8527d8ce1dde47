#pragma once

#include <bit>

#include "profile/formats/builder.h"

// For files that list millions of samples. Most of the time to read those would go to filling memory.
namespace perfgap::profile {

// A tree of stacks that come as lists of numbers, outermost first, before it is known what the numbers mean.
class NumberedStacks {
public:
    void push(double number) {
        // Neighbours mostly start alike.
        if (depth_ == path_.size() || path_[depth_].number != number) branch(number);
        ++depth_;
    }
    // Of the numbers that were pushed since the last call.
    uint32_t take_stack() { return depth_ == 0 ? 0 : path_[std::exchange(depth_, 0) - 1].stack; }

    // Stack 0 is empty, and a caller is lower than its callees.
    uint32_t size() const { return nodes_.size(); }
    uint32_t caller(uint32_t stack) const { return nodes_[stack].caller; }
    double number(uint32_t stack) const { return numbers_[nodes_[stack].label]; }

private:
    struct Node {
        uint32_t caller = 0, label = 0;
    };
    struct Step {
        double number;
        uint32_t stack;
    };

    void branch(double number) {
        const auto [label, is_new] = labels_.try_emplace(std::bit_cast<uint64_t>(number), numbers_.size());
        if (is_new) numbers_.push_back(number);
        path_.resize(depth_);
        path_.push_back({number, children_.find_or_add(nodes_, {depth_ == 0 ? 0 : path_.back().stack, label->second})});
    }

    std::vector<Node> nodes_{Node{}};
    ChildIndex<Node> children_;
    std::vector<double> numbers_;  // by label
    tsl::robin_map<uint64_t, uint32_t, NumberHash> labels_;
    std::vector<Step> path_;
    size_t depth_ = 0;
};

// Adds one thread's samples to an event, and merges those with one stack that are less than `nanoseconds` apart.
class NearbySamples {
public:
    NearbySamples(Builder& builder, std::string_view event, int64_t nanoseconds)
        : builder_(builder), event_(event), nanoseconds_(nanoseconds) {}

    void add(const Sample& sample, double count) {
        if (index_of(sample.stack) >= last_.size()) last_.resize(builder_.profile.stacks.size(), SIZE_MAX);
        size_t& last = last_[index_of(sample.stack)];
        if (last != SIZE_MAX) {
            Sample& earlier = (*samples_)[last];
            if (std::abs(sample.time - earlier.time) < nanoseconds_ && earlier.count + count < UINT32_MAX) {
                earlier.count += static_cast<uint32_t>(std::max(count + 0.5, 1.0));
                earlier.weight += sample.weight;
                return;
            }
        }
        builder_.add_merged(event_, sample, count);
        if (samples_ == nullptr) samples_ = &builder_.profile.samples[event_];
        last = samples_->size() - 1;
    }

private:
    Builder& builder_;
    std::string event_;
    int64_t nanoseconds_;
    std::vector<Sample>* samples_ = nullptr;
    std::vector<size_t> last_;  // by stack
};

// A profile of every allocation has hundreds of samples a millisecond.
inline constexpr int64_t resolution_of_objects = 10'000'000;

}  // namespace perfgap::profile
