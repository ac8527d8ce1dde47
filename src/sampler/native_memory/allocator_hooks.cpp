#include "sampler/native_memory/allocator_hooks.h"

#include <cerrno>
#include <cstdlib>

#include "sampler/host/fork_hooks.h"
#include "sampler/host/imports.h"

namespace perfgap::sampler {
namespace {

using Word = uintptr_t;

// These are read in every call, and set before the hooks go in.
SizePoints size_points;
std::atomic<NativeBlocks*> native_blocks = nullptr;
const LoadedLibrary* runtime_library = nullptr;
const LoadedLibrary* allocator_library = nullptr;  // unless that is the C library

// Of the function into which this is inlined.
[[gnu::always_inline]] inline Registers registers_of_caller() {
    return {without_signature(reinterpret_cast<Word>(__builtin_return_address(0))) - 1,
            reinterpret_cast<Word>(__builtin_dwarf_cfa()), *static_cast<Word*>(__builtin_frame_address(0))};
}

// What an allocator takes for itself is counted where it is handed on. It holds its locks meanwhile.
bool is_left_out(const void* caller, bool is_mapping) {
    const Word pc = without_signature(reinterpret_cast<Word>(caller));
    return (allocator_library != nullptr && allocator_library->holds(pc)) || (is_mapping && runtime_library->holds(pc));
}

[[gnu::noinline]] void* note_point(void* block, size_t bytes, double points, const Registers& caller, bool is_mapping) {
    const int error = errno;
    const double chance = size_points.take(bytes, points);
    NativeBlocks* blocks = native_blocks;
    if (block != nullptr && block != MAP_FAILED && blocks != nullptr &&
        !is_left_out(reinterpret_cast<void*>(caller.pc), is_mapping))
        blocks->on_sampled({reinterpret_cast<Word>(block), bytes, chance, caller, is_mapping});
    errno = error;
    return block;
}

// A call that is not sampled ends in a jump to the original, and so leaves no frame in a profile.
template <typename Allocate>
[[gnu::always_inline]] inline void* watch(size_t bytes, const Allocate& allocate, bool is_mapping = false) {
    const double points = size_points.points_in(bytes);
    if (points == 0) [[likely]]
        return allocate();
    return note_point(allocate(), bytes, points, registers_of_caller(), is_mapping);
}

[[gnu::noinline]] void note_end(NativeBlocks& blocks, Word block) {
    const int error = errno;
    blocks.on_freed(block);
    errno = error;
}

[[gnu::always_inline]] inline void watch_end(const void* block) {
    NativeBlocks* blocks = native_blocks.load(std::memory_order_acquire);
    if (blocks != nullptr && blocks->may_hold(reinterpret_cast<Word>(block))) [[unlikely]]
        note_end(*blocks, reinterpret_cast<Word>(block));
}

int watched_posix_memalign(void** block, size_t alignment, size_t bytes) {
    int error = 0;
    watch(bytes, [&] { return (error = posix_memalign(block, alignment, bytes)) == 0 ? *block : nullptr; });
    return error;
}

[[gnu::always_inline]] inline NativeBlocks* follower_of_mappings() {
    return is_left_out(__builtin_return_address(0), true) ? nullptr : native_blocks.load();
}

// Mappings that only reserve addresses, or fill such a reservation, are someone's own heap.
void* watched_mmap(void* start, size_t bytes, int protection, int flags, int file, off_t offset) {
    if (NativeBlocks* blocks = (flags & MAP_FIXED) != 0 ? follower_of_mappings() : nullptr)
        blocks->on_unmapped(reinterpret_cast<Word>(start), bytes);
    const bool counts = (flags & (MAP_ANONYMOUS | MAP_FIXED)) == MAP_ANONYMOUS && (protection & PROT_WRITE) != 0;
    return watch(counts ? bytes : 0, [&] { return mmap(start, bytes, protection, flags, file, offset); }, true);
}

int watched_munmap(void* start, size_t bytes) {
    if (NativeBlocks* blocks = follower_of_mappings()) blocks->on_unmapped(reinterpret_cast<Word>(start), bytes);
    return munmap(start, bytes);
}

void* watched_mremap(void* start, size_t old_bytes, size_t bytes, int flags, void* target) {
    NativeBlocks* blocks = follower_of_mappings();
    return blocks != nullptr ? blocks->remap(start, old_bytes, bytes, flags, target)
                             : mremap(start, old_bytes, bytes, flags, target);
}

// The rarer functions take at most four integers or pointers, so one type of function can pass all of them on.
using RareCall = void* (*)(Word, Word, Word, Word);
struct RareFunction {
    const char* name;
    int size_at = -1;          // which argument that is, if it allocates
    bool frees_first = false;  // argument
    bool is_of_cpp = false;    // the C++ library's own version calls malloc or free, so only an allocator's is hooked
};
constexpr std::array rare_functions{RareFunction{"aligned_alloc", 1},
                                    RareFunction{"memalign", 1},
                                    RareFunction{"valloc", 0},
                                    RareFunction{"mallocx", 0},
                                    RareFunction{"rallocx", 1, true},
                                    RareFunction{"dallocx", -1, true},
                                    RareFunction{"sdallocx", -1, true},
                                    RareFunction{"free_sized", -1, true},
                                    RareFunction{"free_aligned_sized", -1, true},
                                    RareFunction{"_Znwm", 0, false, true},
                                    RareFunction{"_Znam", 0, false, true},
                                    RareFunction{"_ZnwmRKSt9nothrow_t", 0, false, true},
                                    RareFunction{"_ZnamRKSt9nothrow_t", 0, false, true},
                                    RareFunction{"_ZdlPv", -1, true, true},
                                    RareFunction{"_ZdaPv", -1, true, true},
                                    RareFunction{"_ZdlPvm", -1, true, true},
                                    RareFunction{"_ZdaPvm", -1, true, true},
                                    RareFunction{"_ZdlPvRKSt9nothrow_t", -1, true, true},
                                    RareFunction{"_ZdaPvRKSt9nothrow_t", -1, true, true}};
std::array<RareCall, rare_functions.size()> rare_originals{};

template <size_t Index>
void* watched_rare(Word a, Word b, Word c, Word d) {
    constexpr RareFunction function = rare_functions[Index];
    const auto call = [&] { return rare_originals[Index](a, b, c, d); };
    if constexpr (function.frees_first) watch_end(reinterpret_cast<void*>(a));
    if constexpr (function.size_at < 0) return call();
    return watch(function.size_at == 0 ? a : b, call);
}

template <size_t... Index>
void add_rare_functions(std::vector<Replacement>& replacements, std::index_sequence<Index...>) {
    const std::array<RareCall, sizeof...(Index)> stand_ins{watched_rare<Index>...};
    for (size_t i = 0; i < rare_functions.size(); ++i) {
        void* const original = dlsym(RTLD_DEFAULT, rare_functions[i].name);
        const bool is_allocators =
            allocator_library != nullptr && allocator_library->holds(reinterpret_cast<Word>(original));
        if (original == nullptr || (rare_functions[i].is_of_cpp && !is_allocators)) continue;
        rare_originals[i] = reinterpret_cast<RareCall>(original);
        replacements.emplace_back(rare_functions[i].name, stand_ins[i]);
    }
}

void find_libraries(uintptr_t address_in_runtime) {
    runtime_library = new LoadedLibrary(library_at(address_in_runtime).value_or(LoadedLibrary{}));
    const auto allocator = library_at(reinterpret_cast<Word>(&malloc));
    // A runtime may have an allocator linked in.
    if (allocator && !allocator->holds(reinterpret_cast<Word>(&getpid)) && !allocator->holds(address_in_runtime))
        allocator_library = new LoadedLibrary(*allocator);
}

}  // namespace

[[gnu::noinline]] void* watched_malloc(size_t bytes) {
    return watch(bytes, [&] { return std::malloc(bytes); });
}

[[gnu::noinline]] void* watched_calloc(size_t count, size_t size) {
    return watch(count * size, [&] { return std::calloc(count, size); });
}

// It counts as a new block, which is what it may be.
[[gnu::noinline]] void* watched_realloc(void* block, size_t bytes) {
    watch_end(block);
    return watch(bytes, [&] { return std::realloc(block, bytes); });
}

[[gnu::noinline]] void watched_free(void* block) {
    watch_end(block);
    std::free(block);
}

SizePoints& hook_allocator(NativeBlocks& blocks, uintptr_t address_in_runtime) {
    size_points.seed(recording::scramble(now()) + getpid());
    native_blocks = &blocks;
    if (runtime_library != nullptr) return size_points;
    find_libraries(address_in_runtime);
    // Another thread may have held one of the locks.
    hook_forks(nullptr, nullptr, [] {
        native_blocks = nullptr;
        size_points.close();
    });
    std::vector<Replacement> replacements{
        {"free", watched_free},     {"munmap", watched_munmap}, {"realloc", watched_realloc},
        {"mremap", watched_mremap}, {"malloc", watched_malloc}, {"calloc", watched_calloc},
        {"mmap", watched_mmap},     {"mmap64", watched_mmap},   {"posix_memalign", watched_posix_memalign}};
    add_rare_functions(replacements, std::make_index_sequence<rare_functions.size()>());
    interpose(replacements);
    return size_points;
}

}  // namespace perfgap::sampler
