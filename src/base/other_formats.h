#pragma once

#include <string>
#include <string_view>

namespace perfgap {

// For a file that a command does not read. If its format is known, throws an Error that names it, with the way to get
// one that perfgap reads or the command that does.
void refuse_by_name(std::string_view content, const std::string& name);

}  // namespace perfgap
