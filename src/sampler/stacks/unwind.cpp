#include "sampler/stacks/unwind.h"

#include <dlfcn.h>
#include <pthread.h>

#include "sampler/stacks/unwind_table.h"
#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

// glibc's `struct dl_find_object`, spelled out so that the agent builds and loads without it.
struct FoundObject {
    uint64_t flags;
    void *map_start, *map_end, *link_map, *unwind_index;
    std::array<uint64_t, 7> reserved;
};
int (*find_object)(void*, FoundObject*) = nullptr;

FrameRule look_up_rule(uintptr_t pc) {
    FoundObject object;
    if (find_object == nullptr || find_object(reinterpret_cast<void*>(pc), &object) != 0 ||
        object.unwind_index == nullptr) {
        return frame_pointer_rule;
    }
    return find_frame_rule(reinterpret_cast<uintptr_t>(object.unwind_index), pc).value_or(frame_pointer_rule);
}

// A look-up touches five cold cache lines or more. Each entry here is one word, so that threads need no lock. An entry
// may outlive its library, which can cut a stack short but causes no wild read.
struct CachedRule {
    uint64_t tag : 35, from_fp : 1, is_outermost : 1, frame_words : 13;
    int64_t pc_words : 7, fp_words : 7;

    FrameRule rule() const {
        return {from_fp != 0, is_outermost != 0, static_cast<int32_t>(frame_words * 8),
                static_cast<int32_t>(pc_words * 8), static_cast<int32_t>(fp_words * 8)};
    }
};
constexpr unsigned cache_bits = 13;
std::array<std::atomic<CachedRule>, 1 << cache_bits> cached_rules;

FrameRule rule_at(uintptr_t pc) {
    std::atomic<CachedRule>& entry = cached_rules[pc % cached_rules.size()];
    const uint64_t tag = pc >> cache_bits;
    if (const CachedRule known = entry.load(std::memory_order_relaxed); known.tag == tag) return known.rule();
    const FrameRule rule = look_up_rule(pc);
    const CachedRule packed{tag,
                            rule.from_fp,
                            rule.is_outermost,
                            static_cast<uint64_t>(rule.frame_offset / 8),
                            rule.pc_offset / 8,
                            rule.fp_offset / 8};
    if (packed.rule() == rule) entry.store(packed, std::memory_order_relaxed);
    return rule;
}

bool is_code(uintptr_t pc) {
    FoundObject object;
    return find_object != nullptr ? find_object(reinterpret_cast<void*>(pc), &object) == 0 : pc >= 0x10000;
}

bool step_to_caller(Registers& registers, const FrameRule& rule, StackBounds stack) {
    const uintptr_t frame = (rule.from_fp ? registers.fp : registers.sp) + rule.frame_offset;
    if (rule.is_outermost || frame < registers.sp || !stack.holds_word(frame)) return false;
    // An epilogue's rule may still name a slot that has been popped, in which case the register holds the value.
    const auto restore = [&](int32_t offset, uintptr_t current) {
        const uintptr_t slot = frame + offset;
        return offset != 0 && slot >= registers.sp && stack.holds_word(slot) ? load<uintptr_t>(slot) : current;
    };
    registers = {without_signature(restore(rule.pc_offset, registers.link)), frame,
                 restore(rule.fp_offset, registers.fp)};
    return registers.pc != 0;
}

}  // namespace

#if defined(__x86_64__)
Registers registers_of(const ucontext_t& context) {
    const auto value = [&](int index) { return static_cast<uintptr_t>(context.uc_mcontext.gregs[index]); };
    return {value(REG_RIP), value(REG_RSP), value(REG_RBP)};
}

void set_registers(ucontext_t& context, const Registers& registers) {
    context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(registers.pc);
    context.uc_mcontext.gregs[REG_RSP] = static_cast<greg_t>(registers.sp);
    context.uc_mcontext.gregs[REG_RBP] = static_cast<greg_t>(registers.fp);
}
#elif defined(__aarch64__)
Registers registers_of(const ucontext_t& context) {
    const mcontext_t& machine = context.uc_mcontext;
    return {machine.pc, machine.sp, machine.regs[29], machine.regs[30]};
}

void set_registers(ucontext_t& context, const Registers& registers) {
    context.uc_mcontext.pc = registers.pc;
    context.uc_mcontext.sp = registers.sp;
    context.uc_mcontext.regs[29] = registers.fp;
}
#else
#error "The agent supports x86-64 and AArch64"
#endif

StackBounds current_stack() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
    void* low = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    return {reinterpret_cast<uintptr_t>(low), reinterpret_cast<uintptr_t>(low) + size};
}

void prepare_unwinding() {
    find_object = reinterpret_cast<decltype(find_object)>(dlsym(RTLD_DEFAULT, "_dl_find_object"));
}

size_t walk_native_frames(Registers& registers, StackBounds stack, std::span<RawFrame> out,
                          bool (*is_generated)(uintptr_t pc)) {
    size_t count = 0;
    while (!is_generated(registers.pc)) {
        // A return address may already belong to the next function.
        const uintptr_t pc = count == 0 ? registers.pc : registers.pc - 1;
        const bool usable = count < out.size() && (count == 0 || is_code(pc));
        if (usable) out[count++] = {.kind = FrameKind::native, .address = pc};
        if (!usable || !stack.holds_word(registers.sp) || !step_to_caller(registers, rule_at(pc), stack)) {
            registers = {};
            break;
        }
    }
    return count;
}

}  // namespace perfgap::sampler
