#pragma once

#include <array>
#include <string_view>

namespace perfgap::profile {

// perfgap adds a `kind` to speedscope's frames, which other programs pass over. In the order of FrameKind.
inline constexpr auto speedscope_kinds = std::to_array<std::string_view>(
    {"java", "interpreted", "compiled", "inlined", "stub", "native", "kernel", "ruby", "ruby_vm"});

}  // namespace perfgap::profile
