#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace perfgap::jvm {

// Puts instructions before those of a Code attribute, which is given and returned without its name and length. They
// may use one place on the stack and no local, and must fill a multiple of four bytes, so that switches stay aligned.
// `texts` holds the class's Utf8 constants by index. Nothing if the code is damaged or would be too long.
std::optional<std::string> with_prologue(std::string_view code, std::string_view prologue,
                                         std::span<const std::string_view> texts);

}  // namespace perfgap::jvm
