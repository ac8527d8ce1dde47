#include "ruby_agent/fast_path.h"

#include <dlfcn.h>

#include <span>

#include "ruby_agent/vm.h"
#include "sampler/host/signals.h"

namespace perfgap::ruby {
namespace {

// How `struct rb_objspace` begins in 3.1 and 3.2.
struct CollectorState {
    size_t malloc_limit, malloc_increase;
    uint32_t flags, hooks;
};
constexpr uint32_t has_hook = 1 << 8;

// Ruby's own structure points to it. It is known by the numbers that Ruby reports of it.
CollectorState* find_collector_state() {
    constexpr size_t words_searched = 256;
    auto* const* const* vm = static_cast<CollectorState* const* const*>(dlsym(RTLD_DEFAULT, "ruby_current_vm_ptr"));
    if (vm == nullptr) return nullptr;
    const Value limit_key = rb.id2sym(rb.intern("malloc_increase_bytes_limit"));
    const Value increase_key = rb.id2sym(rb.intern("malloc_increase_bytes"));
    const size_t limit = rb.gc_stat(limit_key), increase = rb.gc_stat(increase_key);
    for (CollectorState* const& state : std::span(*vm, words_searched)) {
        bool fits = false;
        const auto test = [&] {
            fits = reinterpret_cast<uintptr_t>(state) > 0x10000 && state->malloc_limit == limit &&
                   state->malloc_increase == increase && (state->flags & has_hook) != 0 &&
                   (state->hooks & static_cast<uint32_t>(Hook::end_of_marking)) != 0;
        };
        if (sampler::run_guarded(test) && fits) return state;
    }
    return nullptr;
}

}  // namespace

void reopen_fast_path() {
    static CollectorState* const state =
        version() < 303 && sampler::faults_are_guarded() ? find_collector_state() : nullptr;
    if (state != nullptr && (state->hooks & static_cast<uint32_t>(Hook::new_object)) == 0) state->flags &= ~has_hook;
}

}  // namespace perfgap::ruby
