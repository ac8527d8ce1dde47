// Jumps are relative, so only the tables around the code change. Section 4.7 of the JVM specification describes them.

#include "jvm_agent/counting/code_prologue.h"

#include <algorithm>

#include "jvm_agent/counting/class_bytes.h"

namespace perfgap::jvm {
namespace {

constexpr size_t longest_code = 65535;

// The first type of each kind of stack map frame.
namespace stack_map {
constexpr uint32_t same_with_item = 64, reserved = 128, wide_same_with_item = 247, wide_same = 251, full = 255;
}

// A count, and then so many rows, each of which `move_row` reads and returns.
template <typename MoveRow>
std::string moved_rows(ClassReader& in, const MoveRow& move_row) {
    const uint32_t count = in.u2();
    std::string out = u2(count);
    for (uint32_t row = 0; row < count && in.ok(); ++row) out += move_row(row);
    return out;
}

std::string moved_type(ClassReader& in, size_t shift) {
    constexpr uint32_t object = 7, uninitialised = 8;  // the second names its `new` instruction
    const uint32_t tag = in.u1();
    if (tag > uninitialised) in.fail();
    return tag < object ? u1(tag) : u1(tag) + u2(in.u2() + (tag == uninitialised ? shift : 0));
}

// Each frame's offset is relative to the one before. The short kinds become wide, which has room for any offset.
std::string moved_frame(ClassReader& in, size_t shift, bool is_first) {
    using namespace stack_map;
    uint32_t type = in.u1();
    if (type >= reserved && type < wide_same_with_item) in.fail();
    const uint32_t offset = type < reserved ? type % same_with_item : in.u2();
    if (type < reserved) type = type < same_with_item ? wide_same : wide_same_with_item;
    std::string out = u1(type) + u2(offset + (is_first ? shift : 0));
    const auto move_type = [&](uint32_t) { return moved_type(in, shift); };
    if (type == full) {
        out += moved_rows(in, move_type);
        return out + moved_rows(in, move_type);
    }
    const uint32_t types = type == wide_same_with_item ? 1 : std::max(type, wide_same) - wide_same;
    for (uint32_t i = 0; i < types; ++i) out += move_type(i);
    return out;
}

std::string moved_handler(ClassReader& in, size_t shift) {
    std::string out;
    for (int offsets = 0; offsets < 3; ++offsets) out += u2(in.u2() + shift);
    return out.append(in.take(2));
}

// The first line and the parameters take in the prologue.
std::string moved_line(ClassReader& in, size_t shift) {
    const uint32_t start = in.u2();
    return u2(start == 0 ? 0 : start + shift).append(in.take(2));
}

std::string moved_variable(ClassReader& in, size_t shift) {
    const uint32_t start = in.u2(), length = in.u2();
    return (start == 0 ? u2(0) + u2(length + shift) : u2(start + shift) + u2(length)).append(in.take(6));
}

// Nothing for other attributes, which may hold offsets too and which no JVM reads.
std::optional<std::string> moved_attribute(std::string_view name, ClassReader& in, size_t shift) {
    if (name == "StackMapTable") return moved_rows(in, [&](uint32_t row) { return moved_frame(in, shift, row == 0); });
    if (name == "LineNumberTable") return moved_rows(in, [&](uint32_t) { return moved_line(in, shift); });
    if (name == "LocalVariableTable" || name == "LocalVariableTypeTable")
        return moved_rows(in, [&](uint32_t) { return moved_variable(in, shift); });
    return std::nullopt;
}

}  // namespace

std::optional<std::string> with_prologue(std::string_view code, std::string_view prologue,
                                         std::span<const std::string_view> texts) {
    const size_t shift = prologue.size();
    ClassReader in(code);
    std::string out = u2(std::max(in.u2(), 1U));
    out += in.take(2);  // the number of locals
    const std::string_view instructions = in.take(in.u4());
    if (instructions.size() + shift > longest_code) return std::nullopt;
    out.append(u4(instructions.size() + shift)).append(prologue).append(instructions);
    out += moved_rows(in, [&](uint32_t) { return moved_handler(in, shift); });

    std::string attributes;
    size_t kept = 0;
    for (uint32_t left = in.u2(); left > 0 && in.ok(); --left) {
        const uint32_t name = in.u2();
        ClassReader content(in.take(in.u4()));
        if (name >= texts.size()) return std::nullopt;
        const auto moved = moved_attribute(texts[name], content, shift);
        if (!moved) continue;
        if (!content.is_used_up()) return std::nullopt;
        attributes += u2(name) + u4(moved->size()) + *moved;
        ++kept;
    }
    return in.is_used_up() ? std::optional(out + u2(kept) + attributes) : std::nullopt;
}

}  // namespace perfgap::jvm
