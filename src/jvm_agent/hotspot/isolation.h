#pragma once

#include <string>
#include <vector>

#include "jvm_agent/hotspot/vm_structs.h"

namespace perfgap::jvm {

// Adds `dontinline` commands for the methods to -XX:CompileCommand, which HotSpot reads only after it has loaded its
// agents. So they go wherever the agent goes, and are in no variable that the program sees or JDK 8 finds too long.
void keep_out_of_line(const VmStructs& structs, const std::vector<std::string>& methods);

}  // namespace perfgap::jvm
