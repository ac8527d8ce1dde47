#include "jvm_agent/openj9/stacks.h"

#include <pthread.h>

#include "jvm_agent/placeholders.h"
#include "sampler/host/signals.h"

namespace perfgap::jvm::openj9 {

using sampler::FrameKind;
using sampler::RawFrame;
using sampler::StackBounds;

namespace {

#if defined(__x86_64__)
constexpr bool knows_this_cpu = true;
#else
constexpr bool knows_this_cpu = false;
#endif

constexpr uintptr_t word_bytes = sizeof(uintptr_t);
constexpr RawFrame unknown_frames{unknown_java_frames, FrameKind::java};

// The first members of the interpreter's object, which lives in the frame of its outer function.
struct Interpreter {
    uintptr_t vm, thread, arguments, method;
};

size_t native_frames(sampler::Registers registers, StackBounds stack, std::span<RawFrame> out) {
    return sampler::walk_native_frames(registers, stack, out.first(sampler::max_native_frames),
                                       [](uintptr_t) { return false; });
}

// For threads that started before the agent did. The C library keeps a thread's descriptor at the top of its stack.
StackBounds stack_around(uintptr_t sp) {
    constexpr uintptr_t largest_stack = 16 << 20;
    const uintptr_t top = pthread_self();
    return top - sp < largest_stack ? StackBounds{sp, top} : StackBounds{};
}

// A compiled method makes its frame with one `sub rsp` near its start, and has dropped it again at `ret`.
bool seems_to_have_frame(uintptr_t start, uintptr_t pc) {
    constexpr uintptr_t longest_prologue = 128;
    if (sampler::load<uint8_t>(pc) == 0xc3) return false;
    if (pc - start > longest_prologue) return true;
    const std::string_view done(reinterpret_cast<const char*>(start), pc - start);
    return done.find("\x48\x83\xec") != std::string_view::npos || done.find("\x48\x81\xec") != std::string_view::npos;
}

std::span<RawFrame> java_part(std::span<RawFrame> out, size_t from) {
    return out.subspan(from, sampler::max_managed_frames + 1);
}

}  // namespace

Stacks::Stacks(const Ddr& ddr, const Vm& vm, const MethodNames& methods, const CompiledCode& code)
    : vm_(vm), methods_(methods), code_(code), walker_(ddr, vm, methods, code) {
    Facts facts(ddr);
    at_ = {
        .java_stack = facts("J9VMThread", "stackObject"),
        .stack_end = facts("J9JavaStack", "end"),
        .stack_size = facts("J9JavaStack", "size"),
        .entry = facts("J9VMThread", "entryLocalStorage"),
        .helper_return = facts("J9VMThread", "jitReturnAddress"),
        .saved_sp = facts.size_of("J9VMThread"),  // the word after the structure
        .saved_interpreter = facts("J9VMEntryLocalStorage", "i2jState"),
        .saved_pc = facts("J9I2JState", "pc"),
        .saved_arguments = facts("J9I2JState", "a0"),
        .saved_method = facts("J9I2JState", "literals"),
        .interpreter_loop = facts("J9JavaVM", "bytecodeLoop"),
        .jit = facts("J9JavaVM", "jitConfig"),
        .find_body = facts("J9JITConfig", "jitGetExceptionTableFromPC"),
    };
    known_ = knows_this_cpu && facts.complete() && vm.is_known() && methods.are_known() && code.is_known() &&
             walker_.is_known();
}

void Stacks::begin() {
    known_ = known_ && sampler::faults_are_guarded();
    if (!known_ || begun_) return;
    const auto library_of = [](uintptr_t slot) {
        return sampler::library_at(word(slot)).value_or(sampler::LoadedLibrary());
    };
    vm_library_ = library_of(vm_.address() + at_.interpreter_loop);
    if (const uintptr_t jit = word(vm_.address() + at_.jit)) jit_library_ = library_of(jit + at_.find_body);
    begun_ = true;
}

sampler::Walk Stacks::walk(const ucontext_t& context, StackBounds stack, Frames out) const {
    const sampler::Registers registers = sampler::registers_of(context);
    if (stack.high == 0) stack = stack_around(registers.sp);
    const uintptr_t address = begun_ ? vm_.current_thread() : 0;
    if (address == 0 || word(address + at_.entry) == 0) return {native_frames(registers, stack, out)};

    const uintptr_t java_stack = word(address + at_.java_stack), end = word(java_stack + at_.stack_end);
    FrameWalker::Thread thread(walker_, address, address);
    const Signal signal{thread, address, registers, {end - word(java_stack + at_.stack_size), end}};
    const bool on_own_stack = stack.holds_word(registers.sp) && !signal.java_stack.holds_word(registers.sp);
    // A fault must not skip the thread's destructor.
    sampler::Walk walk;
    sampler::run_guarded([&] {
        walk = on_own_stack ? sampler::Walk{walk_on_own_stack(signal, stack, out)} : walk_on_java_stack(signal, out);
    });
    if (walk.frames == 0) out[walk.frames++] = unknown_frames;
    return walk;
}

size_t Stacks::walk_at_rest(uintptr_t thread, Frames out) const {
    const uintptr_t current = begun_ ? vm_.current_thread() : 0;
    if (current == 0) return 0;
    FrameWalker::Thread view(walker_, thread, current);
    return view.walk(view.stored_roots(), out).value_or(0);
}

sampler::Walk Stacks::walk_on_java_stack(const Signal& signal, Frames out) const {
    const auto [pc, sp, fp, link] = signal.registers;
    if (const uintptr_t body = signal.thread.body_at(pc)) {
        if (const Count count = walk_interrupted_body(signal, body, out)) return {*count, pc};
        out[0] = {-1, FrameKind::compiled, code_.level_of(body), code_.method_of(body)};
        out[1] = unknown_frames;
        return {2, pc};
    }
    // A helper or a trampoline. The quickest helpers run their C code on this stack too.
    const uintptr_t helper = find_helper_call(signal, sp);
    size_t native = native_frames(signal.registers, {sp, std::max(helper, sp + word_bytes)}, out);
    const bool is_generated = helper == 0 && !jit_library_.holds(pc) && !vm_library_.holds(pc);
    if (is_generated) out[native - 1].kind = FrameKind::stub;
    const Frames java = java_part(out, native);
    Count count = helper != 0 ? walk_from_popped_caller(signal, helper + word_bytes, java) : std::nullopt;
    if (!count) count = walk_from_popped_or_pushed_caller(signal, sp, java);
    if (!count) count = walk_from_last_interpreted(signal, sp, java);
    if (!count) java[0] = unknown_frames;
    return {native + count.value_or(1), is_generated ? pc : 0};
}

// Such a helper pops its return address into the thread, and its own call fills that slot. Returns the slot, or 0.
uintptr_t Stacks::find_helper_call(const Signal& signal, uintptr_t sp) const {
    constexpr uintptr_t deepest = 4096;
    const uintptr_t body = signal.thread.body_at(word(signal.address + at_.helper_return));
    for (uintptr_t at = sp; body != 0 && at < sp + deepest && signal.java_stack.holds_word(at); at += word_bytes) {
        if (jit_library_.holds(word(at)) && !signal.thread.is_return_address(word(at)) &&
            frame_fits(signal, body, at + word_bytes)) {
            return at;
        }
        if (at == sp && signal.thread.is_return_address(word(at))) break;
    }
    return 0;
}

Stacks::Count Stacks::walk_from_popped_caller(const Signal& signal, uintptr_t sp, Frames out) const {
    return walk_from_caller(signal, word(signal.address + at_.helper_return), sp, out);
}

// Code in assembly pushes a few words at most.
Stacks::Count Stacks::walk_from_popped_or_pushed_caller(const Signal& signal, uintptr_t sp, Frames out) const {
    constexpr uintptr_t most_pushed = 32 * word_bytes;
    Count count = walk_from_popped_caller(signal, sp, out);
    for (uintptr_t at = sp; !count && at < sp + most_pushed && signal.java_stack.holds_word(at); at += word_bytes) {
        count = walk_from_caller(signal, word(at), at + word_bytes, out);
    }
    return count;
}

// For the way between the interpreter and the compiled method that it calls, whose arguments lie just above `sp`.
Stacks::Count Stacks::walk_from_last_interpreted(const Signal& signal, uintptr_t sp, Frames out) const {
    constexpr uintptr_t largest_frame = 2048;
    const uintptr_t saved = word(signal.address + at_.entry) + at_.saved_interpreter;
    const uintptr_t arguments = word(saved + at_.saved_arguments);
    if (arguments - sp > largest_frame) return std::nullopt;
    return signal.thread.walk({word(saved + at_.saved_pc), sp, arguments, word(saved + at_.saved_method)}, out);
}

// Where a return address is wrong, the JVM's walker would skip to the last interpreted frame without a word.
Stacks::Count Stacks::walk_interrupted_body(const Signal& signal, uintptr_t body, Frames out) const {
    const auto [pc, sp, fp, link] = signal.registers;
    const bool fits_frame = frame_fits(signal, body, sp);
    if (fits_frame && (code_.frame_bytes(body) == 0 || seems_to_have_frame(code_.start_of(body), pc)))
        return signal.thread.walk_compiled(pc, sp, java_part(out, 0));
    if (!signal.thread.is_return_address(word(sp)))
        return fits_frame ? signal.thread.walk_compiled(pc, sp, java_part(out, 0)) : std::nullopt;
    const Count callers = signal.thread.walk_compiled(word(sp), sp + word_bytes, java_part(out, 1));
    out[0] = {0, FrameKind::compiled, code_.level_of(body), code_.method_of(body)};
    return callers ? Count(1 + *callers) : std::nullopt;
}

bool Stacks::frame_fits(const Signal& signal, uintptr_t body, uintptr_t sp) const {
    const uintptr_t base = sp + code_.frame_bytes(body);
    return signal.java_stack.holds_word(base) && signal.thread.is_return_address(word(base));
}

// Empty unless `pc` lies in compiled code whose frame may begin at `sp`.
Stacks::Count Stacks::walk_from_caller(const Signal& signal, uintptr_t pc, uintptr_t sp, Frames out) const {
    const uintptr_t body = signal.thread.body_at(pc);
    return body != 0 && frame_fits(signal, body, sp) ? signal.thread.walk_compiled(pc, sp, out) : std::nullopt;
}

size_t Stacks::walk_on_own_stack(const Signal& signal, StackBounds stack, Frames out) const {
    // What lies above belongs to the C code that last called Java.
    const uintptr_t last_entry = word(signal.address + at_.entry), left_at = word(signal.address + at_.saved_sp);
    const StackBounds entry{signal.registers.sp, stack.holds_word(last_entry) ? last_entry : stack.high};
    const FrameWalker::Roots stored = signal.thread.stored_roots();
    const bool in_helper = is_in_helper(signal, entry);
    const bool in_jni_thunk = signal.thread.body_at(signal.registers.pc) != 0;
    const uintptr_t interpreter = in_helper || in_jni_thunk ? 0 : find_interpreter(signal, entry);
    const uintptr_t top = in_helper ? left_at + word_bytes : interpreter != 0 ? interpreter : entry.high;
    size_t native = in_jni_thunk ? 0 : native_frames(signal.registers, {entry.low, top}, out);
    const RawFrame leaf = out[0];
    if (interpreter != 0) {
        // The interpreted frame stands for the interpreter's functions, of which the outer one is small.
        constexpr uintptr_t outer_bytes = 1024;
        const bool has_outer = out[native - 1].address - word(vm_.address() + at_.interpreter_loop) < outer_bytes;
        native -= std::min<size_t>(native, has_outer ? 2 : 1);
        if (const Count java = walk_from_interpreter(signal, interpreter, java_part(out, native)); java > 0)
            return native + *java;
        // It is on its way into or out of compiled code.
        if (native == 0) out[native++] = leaf;
    }
    const Frames java = java_part(out, native);
    const bool stored_is_current = in_helper ? signal.thread.is_in_helper_frame() : interpreter == 0;
    Count count = stored_is_current ? signal.thread.walk(stored, java) : std::nullopt;
    if (!count && in_helper) count = walk_from_popped_or_pushed_caller(signal, stored.sp, java);
    if (!count) count = walk_from_popped_caller(signal, stored.sp, java);
    if (!count) count = walk_from_last_interpreted(signal, stored.sp, java);
    if (!count && !stored_is_current) count = signal.thread.walk(stored, java);
    if (!count) java[0] = unknown_frames;
    return native + count.value_or(1);
}

// Compiled code calls C through a helper, which goes on where the thread's own stack was left.
bool Stacks::is_in_helper(const Signal& signal, StackBounds entry) const {
    const uintptr_t left_at = word(signal.address + at_.saved_sp);
    if (signal.registers.sp == left_at) return jit_library_.holds(signal.registers.pc);
    return entry.holds_word(left_at - word_bytes) && jit_library_.holds(word(left_at - word_bytes));
}

// Returns the address of its object, or 0.
uintptr_t Stacks::find_interpreter(const Signal& signal, StackBounds entry) const {
    constexpr uintptr_t farthest = 8192;
    const uintptr_t lowest = std::max(entry.low, entry.high - farthest);
    const uintptr_t left_at = word(signal.address + at_.saved_sp);
    // Compiled code calls JNI functions from the same place, and the object that it finds there is a dead one.
    if (entry.holds_word(left_at - word_bytes) && signal.thread.body_at(word(left_at - word_bytes)) != 0) return 0;
    for (uintptr_t at = entry.high - sizeof(Interpreter); at >= lowest; at -= word_bytes) {
        const auto found = sampler::load<Interpreter>(at);
        if (found.vm == vm_.address() && found.thread == signal.address &&
            signal.java_stack.holds_word(found.arguments))
            return at;
    }
    return 0;
}

// The interpreter keeps its pc in a register, so its frame has no line.
Stacks::Count Stacks::walk_from_interpreter(const Signal& signal, uintptr_t interpreter, Frames out) const {
    const auto now = sampler::load<Interpreter>(interpreter);
    const FrameWalker::Roots stored = signal.thread.stored_roots();
    bool in_method = false;
    if (now.method > UINT16_MAX) sampler::run_guarded([&] { in_method = methods_.is_method(now.method); });
    if (!in_method) return signal.thread.walk(stored, out);
    const Count count =
        signal.thread.walk({methods_.first_bytecode(now.method), now.arguments, now.arguments, now.method}, out);
    if (count.value_or(0) > 0) out[0].position = -1;
    return count;
}

}  // namespace perfgap::jvm::openj9
