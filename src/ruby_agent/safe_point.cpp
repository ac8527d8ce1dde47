#include "ruby_agent/safe_point.h"

#include <atomic>
#include <climits>

#include "ruby_agent/vm.h"
#include "sampler/stacks/unwind.h"

namespace perfgap::ruby {
namespace {

void (*safe_point_function)() = nullptr;
unsigned job_handle = 0;
std::atomic<uintptr_t> job_caller = 0;

void run_job(void*) {
    job_caller.store(reinterpret_cast<uintptr_t>(__builtin_return_address(0)), std::memory_order_relaxed);
    safe_point_function();
}

}  // namespace

bool set_safe_point_function(void (*function)()) {
    safe_point_function = function;
    if (rb.postponed_job_preregister != nullptr) {
        job_handle = rb.postponed_job_preregister(0, run_job, nullptr);
        return job_handle != UINT_MAX;
    }
    // The older queue publishes a place before filling it, so the first places must never hold a null function.
    for (int i = 0; i < 8; ++i) rb.postponed_job_register(0, run_job, nullptr);
    return true;
}

void request_safe_point() {
    if (rb.postponed_job_trigger != nullptr) {
        rb.postponed_job_trigger(job_handle);
    } else {
        rb.postponed_job_register_one(0, run_job, nullptr);
    }
}

// The older queue gives up a job's place a few instructions before it reads the job. One that was added just then
// would replace it, or hand it the wrong argument.
void request_safe_point(const ucontext_t& interrupted) {
    constexpr uintptr_t reach = 256;
    if (rb.thread_has_gvl_p() == 0) return;
    const uintptr_t caller = job_caller.load(std::memory_order_relaxed);
    const bool is_taking_job = sampler::registers_of(interrupted).pc - caller + reach < 2 * reach;
    if (rb.postponed_job_trigger != nullptr || !is_taking_job) request_safe_point();
}

}  // namespace perfgap::ruby
