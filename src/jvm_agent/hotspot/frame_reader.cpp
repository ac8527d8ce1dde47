#include "jvm_agent/hotspot/frame_reader.h"

#include <algorithm>

#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::load;

namespace {

#ifdef __x86_64__
constexpr bool knows_frame_slots = true;
#else
constexpr bool knows_frame_slots = false;
#endif

// Words from the frame pointer, in an interpreted frame and in that of the stub through which the VM calls Java.
enum Slot { return_address = 1, saved_fp = 0, caller_sp = -1, method_slot = -3, call_wrapper = -6, bytecode_slot = -8 };

uintptr_t word_at(uintptr_t base, int slot) { return load<uintptr_t>(base + slot * ptrdiff_t{sizeof base}); }

}  // namespace

struct FrameReader::Cursor {
    sampler::StackBounds stack;
    std::span<sampler::RawFrame> out;
    size_t count = 0;
    uintptr_t pc = 0, sp = 0, fp = 0;  // sp is 0 below the last frame
    bool left_java_here = false;       // only then may it be the frame of a stub or a native method

    bool is_full() const { return count == out.size(); }
    bool has_frame_pointer() const { return stack.holds_word(fp) && fp >= sp; }
    bool add(jmethodID method, int32_t bytecode_index) {
        out[count++] = {bytecode_index, sampler::FrameKind::java, 0, reinterpret_cast<uintptr_t>(method)};
        return method != nullptr;
    }
};

// Up to JDK 22 a compiled method's tables follow its code. In JDK 25 they lie in two blocks of their own.
FrameReader::FrameReader(const VmStructs& structs, const CodeCache& code_cache, int jdk_release)
    : code_cache_(code_cache),
      excluded_bytes_(jdk_release >= 20 ? 1 : 0),
      has_separate_data_(structs.field("nmethod", "_immutable_data")) {
    Layout layout(structs);
    const bool separate = has_separate_data_;
    at_ = {
        .thread_anchor = layout("JavaThread", "_anchor"),
        .wrapper_anchor = layout("JavaCallWrapper", "_anchor"),
        .anchor_sp = layout("JavaFrameAnchor", "_last_Java_sp"),
        .anchor_pc = layout("JavaFrameAnchor", "_last_Java_pc"),
        .anchor_fp = layout("JavaFrameAnchor", "_last_Java_fp"),
        .call_stub_return = layout("StubRoutines", "_call_stub_return_address"),
        .const_method = layout("Method", "_constMethod"),
        .const_method_size = layout.size_of("ConstMethod"),
        .code_size = layout("ConstMethod", "_code_size"),
        .method = layout(layout.either("nmethod", "CompiledMethod", "_method"), "_method"),
        .places = layout("nmethod", "_scopes_pcs_offset"),
        .places_end = layout("nmethod", separate ? "_scopes_data_offset" : "_dependencies_offset"),
        .place_size = layout.size_of("PcDesc"),
        .place_pc = layout("PcDesc", "_pc_offset"),
        .place_scope = layout("PcDesc", "_scope_decode_offset"),
        .scopes = separate ? layout("nmethod", "_scopes_data_offset") : layout("CompiledMethod", "_scopes_data_begin"),
        .metadata = separate ? layout("CodeBlob", "_relocation_size") : layout("nmethod", "_metadata_offset"),
        .immutable_data = separate ? layout("nmethod", "_immutable_data") : 0,
        .mutable_data = separate ? layout("CodeBlob", "_mutable_data") : 0,
    };
    usable_ = layout.complete() && knows_frame_slots && jdk_release >= 11;
}

std::optional<size_t> FrameReader::read(uintptr_t thread, sampler::StackBounds stack,
                                        std::span<sampler::RawFrame> out) const {
    if (!usable_ || thread == 0) return std::nullopt;
    Cursor cursor{stack, out};
    start_at_anchor(thread + at_.thread_anchor, cursor);
    while (cursor.sp != 0 && !cursor.is_full()) {
        const uintptr_t before = cursor.sp;
        if (!stack.holds_word(before) || !step(cursor) || (cursor.sp != 0 && cursor.sp <= before)) return std::nullopt;
    }
    return cursor.count;
}

void FrameReader::start_at_anchor(uintptr_t anchor, Cursor& cursor) const {
    cursor.sp = load<uintptr_t>(anchor + at_.anchor_sp);
    cursor.pc = load<uintptr_t>(anchor + at_.anchor_pc);
    cursor.fp = load<uintptr_t>(anchor + at_.anchor_fp);
    if (cursor.pc == 0 && cursor.stack.holds_word(cursor.sp)) cursor.pc = word_at(cursor.sp, -1);
    cursor.left_java_here = true;
}

bool FrameReader::step(Cursor& cursor) const {
    if (cursor.pc == load<uintptr_t>(at_.call_stub_return)) {
        if (!cursor.has_frame_pointer() || !cursor.stack.holds_word(word_at(cursor.fp, call_wrapper))) return false;
        start_at_anchor(word_at(cursor.fp, call_wrapper) + at_.wrapper_anchor, cursor);
        return true;
    }
    const Blob blob = code_cache_.find(cursor.pc);
    if (blob.kind == Blob::Kind::interpreter) {
        if (!cursor.has_frame_pointer() || !add_interpreted(cursor)) return false;
        cursor.pc = word_at(cursor.fp, return_address);
        cursor.sp = word_at(cursor.fp, caller_sp);
        cursor.fp = word_at(cursor.fp, saved_fp);
    } else {
        if (blob.frame_bytes == 0 || !cursor.stack.holds_word(cursor.sp + blob.frame_bytes)) return false;
        if (!(blob.kind == Blob::Kind::method ? add_compiled(blob, cursor) : cursor.left_java_here)) return false;
        cursor.sp += blob.frame_bytes;
        cursor.pc = word_at(cursor.sp, -1);
        cursor.fp = word_at(cursor.sp, -2);
    }
    cursor.left_java_here = false;
    return cursor.sp != 0;
}

bool FrameReader::add_interpreted(Cursor& cursor) const {
    const uintptr_t method = word_at(cursor.fp, method_slot);
    const auto const_method = load<uintptr_t>(method + at_.const_method);
    const uintptr_t code_size = load<uint16_t>(const_method + at_.code_size);
    const uintptr_t index = word_at(cursor.fp, bytecode_slot) - (const_method + at_.const_method_size);
    if (code_size == 0) return cursor.add(code_cache_.id_of(method), -1);  // a native method
    return index < code_size && cursor.add(code_cache_.id_of(method), static_cast<int32_t>(index));
}

// A scope is one method, inlined or not: the position of its caller's scope, its number, and its bytecode index + 1.
bool FrameReader::add_compiled(const Blob& blob, Cursor& cursor) const {
    const uintptr_t header = blob.header;
    const auto const_method = load<uintptr_t>(load<uintptr_t>(header + at_.method) + at_.const_method);
    if (load<uint16_t>(const_method + at_.code_size) == 0) {
        return cursor.left_java_here && cursor.add(code_cache_.method_of(blob), -1);
    }
    uintptr_t scope = scope_at(blob, cursor.pc);
    if (scope == 0) return false;
    const uintptr_t scopes = has_separate_data_
                                 ? load<uintptr_t>(header + at_.immutable_data) + load<int32_t>(header + at_.scopes)
                                 : load<uintptr_t>(header + at_.scopes);
    const uintptr_t methods = (has_separate_data_ ? load<uintptr_t>(header + at_.mutable_data) : header) +
                              load<int32_t>(header + at_.metadata);
    while (scope != 0 && !cursor.is_full()) {
        uintptr_t position = scopes + scope;
        scope = take_number(position);
        const auto number = static_cast<int>(take_number(position));
        const int32_t index = std::max(static_cast<int32_t>(take_number(position)) - 1, 0);
        if (number == 0 || !cursor.add(code_cache_.id_of(word_at(methods, number - 1)), index)) return false;
    }
    return true;
}

// A compiled method lists the places in its code, in order, for which it has a scope. 0 if `pc` is none of them.
uintptr_t FrameReader::scope_at(const Blob& blob, uintptr_t pc) const {
    const auto begin = load<int32_t>(blob.header + at_.places), end = load<int32_t>(blob.header + at_.places_end);
    if (end <= begin) return 0;
    uintptr_t place = (has_separate_data_ ? load<uintptr_t>(blob.header + at_.immutable_data) : blob.header) + begin;
    const auto wanted = static_cast<int32_t>(pc - blob.code);
    for (uint32_t count = static_cast<uint32_t>(end - begin) / static_cast<uint32_t>(at_.place_size); count > 1;) {
        const uintptr_t middle = place + count / 2 * at_.place_size;
        place = load<int32_t>(middle + at_.place_pc) <= wanted ? middle : place;
        count -= count / 2;
    }
    return load<int32_t>(place + at_.place_pc) == wanted ? load<int32_t>(place + at_.place_scope) : 0;
}

// The UNSIGNED5 coding of Pack200: a byte from 192 up says that another follows, which weighs 64 times as much.
uint32_t FrameReader::take_number(uintptr_t& position) const {
    uint32_t number = 0;
    for (int shift = 0; shift <= 24; shift += 6) {
        const uint32_t byte = load<uint8_t>(position++);
        number += (byte - excluded_bytes_) << shift;
        if (byte < 192) break;
    }
    return number;
}

}  // namespace perfgap::jvm
