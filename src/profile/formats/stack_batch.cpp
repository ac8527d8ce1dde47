#include "profile/formats/stack_batch.h"

#include <algorithm>

#include "base/hash.h"
#include "base/large_vectors.h"

namespace perfgap::profile {
namespace {

// A byte for each few frames. Sorting by this is nearly as good as by the frames, and need not fetch them.
unsigned __int128 likeness_of(std::span<const FrameId> frames) {
    constexpr size_t frames_per_byte = 6;
    unsigned __int128 likeness = 0;
    const size_t bytes = std::min(sizeof likeness, (frames.size() + frames_per_byte - 1) / frames_per_byte);
    for (size_t begin = 0; begin < frames_per_byte * bytes; begin += frames_per_byte) {
        uint64_t sum = 0;
        if (begin + frames_per_byte <= frames.size()) {
#pragma GCC unroll 6
            for (size_t i = 0; i < frames_per_byte; ++i) sum = sum * 33 + index_of(frames[begin + i]);
        } else {
            for (const FrameId frame : frames.subspan(begin)) sum = sum * 33 + index_of(frame);
        }
        likeness = likeness << 8 | (mix_bits(sum) & 0xFF);
    }
    return bytes == 0 ? 0 : likeness << 8 * (sizeof likeness - bytes);
}

}  // namespace

void StackBatch::reserve(size_t stack_count, size_t frame_count) {
    reserve_large(stacks_, stack_count);
    reserve_large(content_, frame_count);
}

std::span<FrameId> StackBatch::add(size_t depth) {
    constexpr size_t growth = 4096;
    const size_t begin = stacks_.empty() ? 0 : stacks_.back().begin + stacks_.back().depth;
    if (begin + depth > content_.size())
        content_.resize(std::max(begin + depth, std::min(begin + growth, content_.capacity())));
    append_large(stacks_, {0, begin, static_cast<uint32_t>(depth), static_cast<uint32_t>(stacks_.size())});
    return std::span(content_).subspan(begin, depth);
}

void StackBatch::sort(std::span<const FrameId> frame_by_number) {
    for (Stack& stack : stacks_) {
        const auto its_frames = std::span(content_).subspan(stack.begin, stack.depth);
        for (FrameId& frame : its_frames) frame = frame_by_number[index_of(frame)];
        stack.likeness = likeness_of(its_frames);
    }
    std::ranges::sort(stacks_, {}, &Stack::likeness);
}

void StackBatch::insert_into(Builder& builder, std::vector<StackId>& ids) const {
    const std::vector<FrameId> their_frames = builder.absorb_frames(frames.profile);
    const size_t first = ids.size();
    ids.resize(first + stacks_.size());
    std::span<const FrameId> previous;
    std::vector<StackId> path{StackId::empty};
    for (size_t i = 0; i < stacks_.size(); ++i) {
        const Stack& soon = stacks_[std::min(i + 8, stacks_.size() - 1)];
        for (size_t at = 0; at < soon.depth; at += 16) __builtin_prefetch(&content_[soon.begin + at]);
        if (soon.depth > 0) __builtin_prefetch(&content_[soon.begin + soon.depth - 1]);
        __builtin_prefetch(&ids[first + soon.number], 1);
        const auto stack = std::span(content_).subspan(stacks_[i].begin, stacks_[i].depth);
        size_t depth = std::ranges::mismatch(stack, previous).in1 - stack.begin();
        if (path.size() <= stack.size()) path.resize(stack.size() + 1);
        for (StackId node = path[depth]; depth < stack.size(); ++depth)
            path[depth + 1] = node = builder.call(node, their_frames[index_of(stack[depth])]);
        ids[first + stacks_[i].number] = path[stack.size()];
        previous = stack;
    }
}

}  // namespace perfgap::profile
