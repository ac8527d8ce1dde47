#pragma once

#include <sys/mman.h>

#include <memory>
#include <new>
#include <vector>

namespace perfgap::recording {

// Gives large tables pages of their own. The C library would keep their memory after a recording has ended, mixed in
// with the host's.
template <typename T>
struct PageAllocator {
    using value_type = T;

    PageAllocator() = default;
    template <typename Other>
    PageAllocator(const PageAllocator<Other>&) {}

    static T* allocate(size_t count) {
        if (!is_large(count)) return std::allocator<T>().allocate(count);
        while (true) {
            void* pages = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (pages != MAP_FAILED) return static_cast<T*>(pages);
            // As `new` would; the agents cannot say `throw`.
            if (std::get_new_handler() == nullptr) std::__throw_bad_alloc();
            std::get_new_handler()();
        }
    }

    static void deallocate(T* start, size_t count) {
        if (!is_large(count)) return std::allocator<T>().deallocate(start, count);
        munmap(start, count * sizeof(T));
    }

    bool operator==(const PageAllocator&) const = default;

private:
    static bool is_large(size_t count) { return count * sizeof(T) >= size_t{128} << 10; }
};

template <typename T>
using PagedVector = std::vector<T, PageAllocator<T>>;

}  // namespace perfgap::recording
