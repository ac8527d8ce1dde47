#pragma once

#include <span>
#include <string_view>

#include "profile/views/flat.h"

namespace perfgap::profile {

// The row that a user means: by its exact name, or else by a unique end or part of it. `HashMap#get` and
// `java/util/HashMap.get(Object)` are understood. Throws an Error with suggestions if there is none or several.
const FlatRow& find_symbol(std::span<const FlatRow> rows, std::string_view query);

}  // namespace perfgap::profile
