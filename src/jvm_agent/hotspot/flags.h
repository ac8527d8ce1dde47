#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jvm_agent/hotspot/vm_structs.h"

namespace perfgap::jvm {

using Flags = std::vector<std::pair<std::string, std::string>>;

// The effective -XX flags, without those that differ from launch to launch or may hold a secret.
Flags read_flags(const VmStructs& structs);

// Where HotSpot keeps the value of a flag that holds text; null if it has no such flag.
const char** find_text_flag(const VmStructs& structs, std::string_view name);

// The same for a flag that is on or off; null also if someone has set it.
bool* find_switch_at_default(const VmStructs& structs, std::string_view name);

bool is_on(const Flags& flags, std::string_view name);

// Such as "G1"; empty if unknown.
std::string_view collector_name(const Flags& flags);

}  // namespace perfgap::jvm
