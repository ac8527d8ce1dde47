#pragma once

#include "heap/index/dominators.h"

namespace perfgap::heap {

// The objects that only the roots together dominate, in order. With it, the most common question needs no pass.
inline constexpr auto top_level_file = "top_level";

// Writes each object's dominator and retained size, and the list above. Returns the bytes that each class retains,
// and runs `meanwhile` while one CPU adds those up.
std::vector<uint64_t> write_retained(const Path& index, DominatorTree tree, size_t classes, const ScratchSpace& space,
                                     const std::function<void()>& meanwhile);

// The bytes that each group of classes retains. What one member retains through another counts once.
std::vector<uint64_t> retained_by_group(const Path& index, std::span<const uint32_t> group_of_class, size_t groups,
                                        const ScratchSpace& space);
// The same for groups of anything else: `kinds` has an entry for each object.
std::vector<uint64_t> retained_by_group(const Path& index, std::span<const uint32_t> kinds,
                                        std::span<const uint32_t> group_of_kind, size_t groups,
                                        const ScratchSpace& space);

}  // namespace perfgap::heap
