#pragma once

#include <optional>

#include "heap/reader.h"

namespace perfgap::heap {

// A part of each index's name. Raise it with any change to what an index holds.
inline constexpr int index_version = 7;

// Fills an empty folder. Unless `memory` says otherwise, it keeps to what this process is allowed.
// `meanwhile` is called beside the steps that take only one CPU, when the files in the folder are whole.
void build_index(
    const Reader& reader, const Path& index, const Progress& progress, std::optional<uint64_t> memory = {},
    const std::function<void()>& meanwhile = [] {});

}  // namespace perfgap::heap
