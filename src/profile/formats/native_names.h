#pragma once

#include <string>
#include <string_view>

namespace perfgap::profile {

// The function that an ELF or kernel symbol belongs to: demangled, and without its return type, its parameters and
// suffixes such as `.cold` or `.isra.0`, which differ from build to build.
std::string function_name(std::string_view symbol);

}  // namespace perfgap::profile
