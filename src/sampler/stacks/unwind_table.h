#pragma once

#include <cstdint>
#include <optional>

namespace perfgap::sampler {

// How to get from an instruction to its caller. The frame's address, which is the caller's stack pointer, is an offset
// from the stack or frame pointer. The saved registers lie at offsets from that address; 0 means not saved.
struct FrameRule {
    bool from_fp = false;
    bool is_outermost = false;
    int32_t frame_offset = 0;
    int32_t pc_offset = 0;
    int32_t fp_offset = 0;

    bool operator==(const FrameRule&) const = default;
};

inline constexpr FrameRule frame_pointer_rule{.from_fp = true, .frame_offset = 16, .pc_offset = -8, .fp_offset = -16};

// Interprets a loaded library's call frame information (DWARF 5, 6.4; the Linux Standard Base for .eh_frame).
// `index` is the address of its .eh_frame_hdr. Safe in a signal handler.
std::optional<FrameRule> find_frame_rule(uintptr_t index, uintptr_t pc);

}  // namespace perfgap::sampler
