#pragma once

#include <optional>

#include "heap/reader.h"

namespace perfgap::heap {

// A part of each index's name. Raise it with any change to what an index holds.
inline constexpr int index_version = 6;

// Fills an empty folder. Unless `memory` says otherwise, it keeps to what this process is allowed.
void build_index(const Reader& reader, const Path& index, const Progress& progress,
                 std::optional<uint64_t> memory = {});

}  // namespace perfgap::heap
