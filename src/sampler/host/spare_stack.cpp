#include "sampler/host/spare_stack.h"

#include <csignal>

#include "sampler/system.h"

// Calls `function(argument)` with the stack pointer at `top`.
extern "C" void perfgap_call_on_stack(const void* argument, void (*function)(const void*), uintptr_t top);

asm(R"(
    .pushsection .text.perfgap_call_on_stack, "ax", %progbits
    .globl perfgap_call_on_stack
    .hidden perfgap_call_on_stack
    .type perfgap_call_on_stack, %function
    .balign 16
perfgap_call_on_stack:
)"
#if defined(__x86_64__)
    R"(
    push %rbp
    mov %rsp, %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    ret
)"
#else
    R"(
    stp x29, x30, [sp, -16]!
    mov x29, sp
    mov sp, x2
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], 16
    ret
)"
#endif
    R"(
    .size perfgap_call_on_stack, . - perfgap_call_on_stack
    .popsection
)");

namespace perfgap::sampler {
namespace {

// Only the pages in use cost memory. The label lies above the stack, whose odd size says that it has one.
constexpr size_t spare_bytes = 128 << 10, labelled_stack_size = spare_bytes - 176;

void* top_of(const stack_t& stack) { return static_cast<char*>(stack.ss_sp) + stack.ss_size; }

stack_t present_signal_stack() {
    stack_t present{};
    sigaltstack(nullptr, &present);
    return present;
}

}  // namespace

bool SpareStack::reserve(Label label) {
    if (stack_.ss_sp != nullptr) return true;
    void* const start = reserve_memory(spare_bytes);
    if (start == nullptr) return false;
    stack_ = {.ss_sp = start, .ss_size = labelled_stack_size};
    new (top_of(stack_)) Label(label);
    return true;
}

void SpareStack::take_up() const {
    if (stack_.ss_sp != nullptr && present_signal_stack().ss_size == 0) sigaltstack(&stack_, nullptr);
}

void SpareStack::put_down() const {
    const stack_t none{.ss_flags = SS_DISABLE};
    if (present_signal_stack().ss_sp == stack_.ss_sp) sigaltstack(&none, nullptr);
}

SpareStack::Label SpareStack::label_in(const ucontext_t& context) {
    return context.uc_stack.ss_size == labelled_stack_size ? *static_cast<Label*>(top_of(context.uc_stack)) : Label();
}

bool SpareStack::is_in_use() const {
    const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    return here - reinterpret_cast<uintptr_t>(stack_.ss_sp) < stack_.ss_size;
}

// The kernel takes the signal stack from the context when the handler returns. Until then the program's must be out of
// use: a fault would start at its top, where this signal's frame lies.
void SpareStack::settle_in(ucontext_t& context) const {
    if (context.uc_stack.ss_size == 0) {
        context.uc_stack = stack_;
    } else {
        sigaltstack(&stack_, nullptr);
    }
}

void SpareStack::call(void (*function)(const void*), const void* argument) const {
    perfgap_call_on_stack(argument, function, reinterpret_cast<uintptr_t>(top_of(stack_)));
}

}  // namespace perfgap::sampler
