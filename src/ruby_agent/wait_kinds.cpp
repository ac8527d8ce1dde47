#include "ruby_agent/wait_kinds.h"

#include <algorithm>
#include <array>

namespace perfgap::ruby {
namespace {

using recording::WaitKind;

// By how the method's name begins; the first that fits counts. A condition variable waits in `Mutex#sleep`.
constexpr auto waiting_methods = std::to_array<std::pair<std::string_view, WaitKind>>({
    {"Kernel#sleep", WaitKind::sleep},
    {"Kernel.sleep", WaitKind::sleep},
    {"Thread::Mutex#sleep", WaitKind::queue},
    {"Monitor#wait", WaitKind::queue},
    {"Thread::Mutex#", WaitKind::lock},
    {"Monitor#", WaitKind::lock},
    {"Thread::", WaitKind::queue},
    {"Thread#", WaitKind::queue},
    {"Thread.", WaitKind::queue},
});

// The methods of Fiber::Scheduler in which a fiber waits.
constexpr auto scheduler_hooks = std::to_array<std::string_view>(
    {"#io_wait", "#io_read", "#io_write", "#io_pread", "#io_pwrite", "#io_select", "#kernel_sleep", "#block",
     "#process_wait", "#address_resolve", "#blocking_operation_wait"});

}  // namespace

WaitKind kind_of_wait(Methods& methods, std::span<const RawFrame> stack, bool has_waker) {
    const std::string_view top = stack.empty() ? "" : methods.symbol(stack.front());
    for (const auto& [start, kind] : waiting_methods) {
        if (top.starts_with(start)) return kind;
    }
    // Another thread was loading the same file.
    return has_waker && top.starts_with("Kernel#require") ? WaitKind::lock : WaitKind::io;
}

std::span<const RawFrame> beneath_scheduler(Methods& methods, std::span<const RawFrame> stack) {
    for (size_t caller = stack.size(); caller-- > 1;) {
        if (stack[caller].kind != FrameKind::ruby_vm) continue;
        const std::string_view callee = methods.symbol(stack[caller - 1]);
        if (std::ranges::any_of(scheduler_hooks, [&](std::string_view hook) { return callee.ends_with(hook); }))
            return stack.subspan(caller);
    }
    return {};
}

}  // namespace perfgap::ruby
