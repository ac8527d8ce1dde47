#pragma once

#include <optional>

#include "base/listing.h"
#include "experiment/code/record.h"

namespace perfgap::experiment {

// Of the content alone: a jar that is built again from the same classes keeps its digest. Empty if the file is gone.
std::optional<uint64_t> digest_of(const Path& path, UsedFile::Kind kind);

// The classes or sources below a folder.
Listing list_code(const Path& folder, UsedFile::Kind contents);

// Whether the name is that of a class, an archive of classes, a script or a source file.
bool has_name_of_code(const Path& path);

}  // namespace perfgap::experiment
