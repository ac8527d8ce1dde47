#include "jvm_agent/hotspot/frame_reader.h"

#include <algorithm>
#include <cstring>

#include "jvm_agent/hotspot/call_sites.h"
#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::FrameKind;
using sampler::load;

namespace {

// Words from the frame pointer, in an interpreted frame and in that of the stub through which the VM calls Java.
enum Slot { return_address = 1, saved_fp = 0, caller_sp = -1, method_slot = -3 };
#ifdef __x86_64__
constexpr int call_wrapper_slot = -6, usual_bytecode_slot = -8;
#else
constexpr int call_wrapper_slot = -8, usual_bytecode_slot = -9;
#endif
constexpr int jdk8_bytecode_slot = -7;

// Static, so that they take no memory until they are used.
CallSites call_sites;
std::array<std::atomic<jmethodID>, 4096> recent_ids;  // by a hash of the method; the JVM never frees an id

// A JVM publishes some of the slots, and the older the fewer.
bool has_usual_slots(const VmStructs& structs) {
    const auto is_at = [&](std::string_view name, int slot) { return structs.constant(name).value_or(slot) == slot; };
    return is_at("frame::entry_frame_call_wrapper_offset", call_wrapper_slot) &&
           is_at("frame::interpreter_frame_sender_sp_offset", caller_sp) &&
           is_at("frame::interpreter_frame_last_sp_offset", method_slot + 1);
}

uintptr_t slot_at(uintptr_t base, intptr_t slot) { return base + slot * sizeof base; }
uintptr_t word_at(uintptr_t base, int slot) { return load<uintptr_t>(slot_at(base, slot)); }
uintptr_t pc_at(uintptr_t base, int slot) { return sampler::without_signature(word_at(base, slot)); }
// On the heap, a slot that would point into the stack holds a number of words from `base`.
uintptr_t relative_at(uintptr_t base, int slot) { return slot_at(base, load<intptr_t>(slot_at(base, slot))); }

}  // namespace

struct FrameReader::Cursor : Request, Reading {
    // How the current frame was left, which says what it may be.
    enum class Left { by_interrupt, by_other_call, by_java_call };

    uintptr_t pc = 0, sp = 0, fp = 0;  // sp is 0 below the last frame
    Left left = Left::by_other_call;

    bool is_full() const { return frames == out.size(); }
    bool has_frame_pointer() const { return stack.holds_word(fp) && fp >= sp; }
    bool add(jmethodID method, int32_t bytecode_index, FrameKind kind, uint8_t tier = 0) {
        out[frames++] = {bytecode_index, kind, tier, reinterpret_cast<uintptr_t>(method)};
        return method != nullptr || (for_cpu_sample && frames > 1);
    }
    void return_through_fp(uintptr_t next_sp) {
        pc = pc_at(fp, return_address);
        sp = next_sp;
        fp = word_at(fp, saved_fp);
    }
    // From a native frame whose pc is a return address to the next in generated code, if it can be reached.
    sampler::Registers add_native_frames(const CodeCache& code_cache) {
        sampler::Registers registers{pc - 1, sp, fp};
        const size_t found = code_cache.walk_native_frames(registers, stack, out.subspan(frames));
        if (for_cpu_sample) frames += found;
        return registers;
    }
};

FrameReader::FrameReader(const VmStructs& structs, const CodeCache& code_cache, int jdk_release)
    : code_cache_(code_cache),
      scopes_(structs, jdk_release),
      virtual_threads_(structs),
      bytecode_slot_(jdk_release <= 8 ? jdk8_bytecode_slot : usual_bytecode_slot) {
    RequiredFields layout(structs);
    at_ = {
        .thread_anchor = layout("JavaThread", "_anchor"),
        .wrapper_anchor = layout("JavaCallWrapper", "_anchor"),
        .anchor_sp = layout("JavaFrameAnchor", "_last_Java_sp"),
        .anchor_pc = layout("JavaFrameAnchor", "_last_Java_pc"),
        .anchor_fp = layout("JavaFrameAnchor", "_last_Java_fp"),
        .call_stub_return = layout.address_of("StubRoutines", "_call_stub_return_address"),
        .const_method = layout("Method", "_constMethod"),
        .const_method_size = layout.size_of("ConstMethod"),
        .code_size = layout("ConstMethod", "_code_size"),
        .method = layout(layout.either("nmethod", "CompiledMethod", "_method"), "_method"),
        .compile_id = layout("nmethod", "_compile_id"),
        .blob_name = layout("CodeBlob", "_name"),
    };
    has_tables_ = layout.complete() && scopes_.are_known() && has_usual_slots(structs);
}

void FrameReader::check_against(jvmtiEnv& jvmti, const KnownMethod& method) {
    jlocation first = 0, last = 0;
    if (!has_tables_ || jvmti.GetMethodLocation(method.id(), &first, &last) != JVMTI_ERROR_NONE) return;
    ids_are_numbers_ = method.ids_are_numbers();
    usable_ = code_size_of(method.address()) == last + 1;
}

bool FrameReader::has_anchor(uintptr_t thread) const {
    return load<uintptr_t>(thread + at_.thread_anchor + at_.anchor_sp) != 0;
}

FrameReader::Reading FrameReader::from_anchor(const Request& request) const {
    Cursor cursor{request};
    start_at_anchor(request.thread + at_.thread_anchor, cursor);
    return finish(cursor);
}

FrameReader::Reading FrameReader::from_frame(const Request& request, sampler::Registers frame, bool interrupted) const {
    using enum Cursor::Left;
    Cursor cursor{request, {}, frame.pc, frame.sp, frame.fp, interrupted ? by_interrupt : by_other_call};
    return finish(cursor);
}

FrameReader::Reading FrameReader::finish(Cursor& cursor) const {
    while (cursor.sp != 0 && !cursor.is_full()) {
        const uintptr_t before = cursor.sp;
        if (!cursor.stack.holds_word(before) || !step(cursor) || (cursor.sp != 0 && cursor.sp <= before)) return {};
    }
    if (cursor.is_full()) cursor.out.back() = {truncated_frames, FrameKind::java};
    return cursor;
}

void FrameReader::start_at_anchor(uintptr_t anchor, Cursor& cursor) const {
    cursor.sp = load<uintptr_t>(anchor + at_.anchor_sp);
    cursor.pc = load<uintptr_t>(anchor + at_.anchor_pc);
    cursor.fp = load<uintptr_t>(anchor + at_.anchor_fp);
    if (cursor.pc == 0 && cursor.stack.holds_word(cursor.sp)) cursor.pc = pc_at(cursor.sp, -1);
    cursor.left = Cursor::Left::by_other_call;
}

bool FrameReader::step(Cursor& cursor) const {
    if (cursor.pc == load<uintptr_t>(at_.call_stub_return)) return step_over_call_stub(cursor);
    const Blob blob = code_cache_.find(cursor.pc);
    if (blob.kind == Blob::Kind::interpreter) {
        const bool complete = cursor.has_frame_pointer() && slot_at(cursor.fp, bytecode_slot_) >= cursor.sp;
        if (!complete || !add_interpreted(cursor.fp, cursor)) return false;
        // On AArch64 an interpreted caller's stack pointer includes room that its callee now takes.
        const bool to_interpreter = code_cache_.is_interpreter(pc_at(cursor.fp, return_address));
        cursor.return_through_fp(to_interpreter ? slot_at(cursor.fp, 2) : word_at(cursor.fp, caller_sp));
        cursor.left = Cursor::Left::by_java_call;
        return cursor.sp != 0;
    }
    if (blob.kind == Blob::Kind::none) return false;
    const bool called_java = cursor.left == Cursor::Left::by_java_call;
    if (blob.kind == Blob::Kind::stub && (called_java || blob.frame_bytes == 0)) return step_over_stub(blob, cursor);
    if (blob.frame_bytes == 0 || !cursor.stack.holds_word(cursor.sp + blob.frame_bytes)) return false;
    if (blob.kind == Blob::Kind::method) {
        // The one native method that calls Java itself enters a continuation. Its callers are only the carrier's.
        if (called_java && code_size_of(load<uintptr_t>(blob.header + at_.method)) == 0) {
            cursor.sp = 0;
            return cursor.on_virtual_thread = virtual_threads_.is_mounted_on(cursor.thread);
        }
        if (!add_compiled(blob, cursor.pc, cursor.sp, cursor)) return false;
        cursor.left = Cursor::Left::by_java_call;
    }
    cursor.sp += blob.frame_bytes;
    cursor.pc = pc_at(cursor.sp, -1);
    cursor.fp = word_at(cursor.sp, -2);
    return true;
}

// The VM called Java here, and saved the anchor of the Java frames before, if there are any.
bool FrameReader::step_over_call_stub(Cursor& cursor) const {
    if (!cursor.has_frame_pointer()) return false;
    const uintptr_t wrapper = word_at(cursor.fp, call_wrapper_slot), anchor = wrapper + at_.wrapper_anchor;
    if (wrapper <= cursor.fp || !cursor.stack.holds_word(wrapper)) return false;
    if (cursor.for_cpu_sample && load<uintptr_t>(anchor + at_.anchor_sp) != 0) {
        cursor.return_through_fp(slot_at(cursor.fp, 2));
        cursor.add_native_frames(code_cache_);
    }
    start_at_anchor(anchor, cursor);
    return true;
}

// Java frames return into two kinds of stub: the barrier that fetches more of a virtual thread's frames, and an upcall
// from native code. Others without a fixed frame call the VM, from a frame that they link.
bool FrameReader::step_over_stub(const Blob& blob, Cursor& cursor) const {
    const bool called_java = cursor.left == Cursor::Left::by_java_call;
    const char* name = load<const char*>(blob.header + at_.blob_name);
    if (std::strstr(name, "continuation") != nullptr) return add_parked_frames(cursor);
    const bool is_upcall = std::strstr(name, "upcall") != nullptr || std::strstr(name, "Upcall") != nullptr;
    if (!cursor.has_frame_pointer() || (called_java && !is_upcall)) return false;
    cursor.return_through_fp(slot_at(cursor.fp, 2));
    cursor.left = Cursor::Left::by_other_call;
    if (!called_java) return true;
    const sampler::Registers caller = cursor.add_native_frames(code_cache_);
    cursor.pc = caller.pc;
    cursor.sp = caller.sp;  // 0 on a thread that native code started
    cursor.fp = caller.fp;
    return true;
}

bool FrameReader::add_parked_frames(Cursor& cursor) const {
    constexpr int most_chunks = 4096;
    const size_t on_stack = cursor.frames;
    cursor.sp = 0;
    cursor.on_virtual_thread = true;
    uintptr_t next = virtual_threads_.first_chunk(cursor.thread);
    bool whole = true;
    for (int chunks = 0; whole && next != 0 && chunks < most_chunks; ++chunks) {
        const VirtualThreads::Chunk chunk = virtual_threads_.read(next);
        whole = add_chunk(chunk, cursor);
        next = chunk.next;
    }
    if (whole && cursor.frames > on_stack) return true;
    cursor.frames = on_stack;
    cursor.add(nullptr, unknown_java_frames, FrameKind::java);
    return true;
}

// Frames lie as on the stack, but the last has no return address, and the links of interpreted ones are relative.
bool FrameReader::add_chunk(VirtualThreads::Chunk chunk, Cursor& cursor) const {
    cursor.left = Cursor::Left::by_java_call;
    uintptr_t own_sp = chunk.sp;  // before an interpreted callee extended the frame
    for (uintptr_t sp = chunk.sp; slot_at(sp, 2) < chunk.bottom && !cursor.is_full();) {
        const uintptr_t pc = pc_at(sp, -1);
        const Blob blob = code_cache_.find(pc);
        if (blob.kind == Blob::Kind::interpreter) {
            const uintptr_t fp = relative_at(slot_at(sp, -2), 0);
            if (fp <= sp || fp >= chunk.bottom || !add_interpreted(fp, cursor)) return false;
            if (slot_at(relative_at(fp, bytecode_slot_ + 1), 1) >= chunk.bottom) break;  // by where its locals start
            own_sp = relative_at(fp, caller_sp);
            sp = slot_at(fp, 2);
        } else {
            if (blob.kind != Blob::Kind::method || !add_compiled(blob, pc, own_sp, cursor)) return false;
            sp = own_sp += blob.frame_bytes;
        }
    }
    return true;
}

// The JVM looks a number up, but would crash on a made-up pointer. That of a redefined method leads to its successor.
jmethodID FrameReader::checked_id_of(uintptr_t method) const {
    std::atomic<jmethodID>& recent = recent_ids[method / sizeof method % recent_ids.size()];
    jmethodID id = recent.load(std::memory_order_relaxed);
    if (id != nullptr && method != 0 && load<uintptr_t>(reinterpret_cast<uintptr_t>(id)) == method) return id;
    id = code_cache_.id_of(method);
    if (ids_are_numbers_) return KnownMethod::is_serial_number(id) ? id : nullptr;
    const uintptr_t named = id != nullptr ? load<uintptr_t>(reinterpret_cast<uintptr_t>(id)) : 0;
    if (named == method) recent.store(id, std::memory_order_relaxed);
    return named == method || code_cache_.id_of(named) == id ? id : nullptr;
}

uint16_t FrameReader::code_size_of(uintptr_t method) const {
    return load<uint16_t>(load<uintptr_t>(method + at_.const_method) + at_.code_size);
}

std::optional<int32_t> FrameReader::index_in_frame(uintptr_t fp, uintptr_t bytecode) const {
    const uintptr_t method = word_at(fp, method_slot);
    const uintptr_t index = bytecode - (load<uintptr_t>(method + at_.const_method) + at_.const_method_size);
    return index < code_size_of(method) ? std::optional(static_cast<int32_t>(index)) : std::nullopt;
}

bool FrameReader::add_interpreted(uintptr_t fp, Cursor& cursor) const {
    const uintptr_t method = word_at(fp, method_slot);
    const std::optional<int32_t> index = index_in_frame(fp, word_at(fp, bytecode_slot_));
    const bool is_native = code_size_of(method) == 0;
    return (index || is_native) && cursor.add(checked_id_of(method), index.value_or(-1), FrameKind::interpreted);
}

// Only a call to Java is sure to have a place. Elsewhere the next one is the best guess.
bool FrameReader::add_compiled(const Blob& blob, uintptr_t pc, uintptr_t sp, Cursor& cursor) const {
    using enum Cursor::Left;
    // A frame whose method has been redefined is deoptimised, and so returns to another place than the one remembered.
    const CallSites::Key site{cursor.left == by_interrupt ? pc + 1 : pc, load<uint32_t>(blob.header + at_.compile_id)};
    const size_t first = cursor.frames;
    for (size_t left = call_sites.recall(site, cursor.out.subspan(first)); left > 0; --left, ++cursor.frames) {
        cursor.out[cursor.frames].kind = left > 1 ? FrameKind::inlined : FrameKind::compiled;
        cursor.out[cursor.frames].tier = blob.tier;
    }
    if (cursor.frames > first) return true;
    pc = cursor.left == by_interrupt ? pc + 1 : scopes_.original_pc(blob, pc, sp);
    const Scopes::Place place = scopes_.place_from(blob, pc);
    if (cursor.left == by_java_call && (place.pc != pc || place.scope == 0)) return false;
    if (place.scope == 0)
        return cursor.add(checked_id_of(load<uintptr_t>(blob.header + at_.method)), -1, FrameKind::compiled, blob.tier);
    for (uint32_t next = place.scope; next != 0 && !cursor.is_full();) {
        const Scopes::Scope scope = scopes_.read(blob, next);
        next = scope.caller;
        const FrameKind kind = next != 0 ? FrameKind::inlined : FrameKind::compiled;
        if (!cursor.add(checked_id_of(scope.method), scope.bytecode_index, kind, blob.tier)) return false;
    }
    const auto frames = cursor.out.subspan(first, cursor.frames - first);
    const bool are_named = std::ranges::find(frames, uintptr_t{0}, &sampler::RawFrame::address) == frames.end();
    if (place.pc == site.pc && are_named && !cursor.is_full()) call_sites.remember(site, frames);
    return true;
}

}  // namespace perfgap::jvm
