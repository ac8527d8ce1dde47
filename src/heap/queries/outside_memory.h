#pragma once

#include "heap/queries/merged_paths.h"

// Memory outside the heap that objects own, as far as their fields tell.
namespace perfgap::heap {

enum class OutsideKind : uint8_t { direct, mapped, segment, zlib };

inline constexpr auto outside_kind_names = std::to_array<std::string_view>({"direct", "mapped", "segment", "zlib"});

// Its `amount` is the owners and their bytes outside the heap.
struct OutsideHolding : HolderTotal {
    OutsideKind kind = OutsideKind::direct;
};

// By kind and holder, largest first. A slice of a buffer or segment is not counted again.
std::vector<OutsideHolding> find_outside_memory(const Holders& holders);

}  // namespace perfgap::heap
