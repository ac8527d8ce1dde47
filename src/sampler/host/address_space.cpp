#include "sampler/host/address_space.h"

#include <sys/resource.h>

#include <algorithm>
#include <new>

#include "sampler/system.h"

// Only glibc has it.
extern "C" [[gnu::weak]] int set_allocator_option(int option, int value) asm("mallopt");

namespace perfgap::sampler {
namespace {

size_t put_by_bytes = 0;
std::atomic<void*> put_by = nullptr;
std::atomic<bool> has_run_out = false;

// The agent has a C++ library of its own, so this is not the program's handler.
void on_failed_allocation() {
    void* const memory = put_by.exchange(nullptr);
    if (memory == nullptr) std::abort();
    has_run_out = true;
    munmap(memory, put_by_bytes);
}

}  // namespace

std::optional<size_t> address_space_limit() {
    rlimit all{}, data{};
    getrlimit(RLIMIT_AS, &all);
    getrlimit(RLIMIT_DATA, &data);
    const rlim_t lower = std::min(all.rlim_cur, data.rlim_cur);
    return lower != RLIM_INFINITY ? std::optional<size_t>(lower) : std::nullopt;
}

bool is_short_of_address_space() { return address_space_limit().value_or(SIZE_MAX) < size_t{1} << 30; }

void prepare_for_limited_memory() {
    const auto limit = address_space_limit();
    if (!limit || put_by != nullptr) return;
    put_by_bytes = std::clamp<size_t>(*limit / 50, 2 << 20, 32 << 20);
    put_by = reserve_memory(put_by_bytes);
    has_run_out = false;
    std::set_new_handler(on_failed_allocation);
    // glibc would set 64 MiB aside for the agent's thread. A program with one thread has only one arena anyway.
    constexpr int most_arenas = -8;  // M_ARENA_MAX
    if (set_allocator_option != nullptr && is_short_of_address_space() && all_threads().size() == 1)
        set_allocator_option(most_arenas, 1);
}

bool has_run_out_of_memory() { return has_run_out; }

}  // namespace perfgap::sampler
