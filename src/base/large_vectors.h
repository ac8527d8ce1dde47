#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

// For vectors of many megabytes, whose cost is mostly that of page faults and of being copied as they grow.
namespace perfgap {

// A hint to the kernel. It does nothing for a small block.
void prefer_huge_pages(void* start, size_t bytes);

template <typename T>
void reserve_large(std::vector<T>& items, size_t count) {
    if (count <= items.capacity()) return;
    std::vector<T> larger;
    larger.reserve(count);
    prefer_huge_pages(static_cast<void*>(larger.data()), count * sizeof(T));
    larger.assign(items.begin(), items.end());
    items = std::move(larger);
}

template <typename T>
std::vector<T> large_vector(size_t count, const T& value = {}) {
    std::vector<T> items;
    reserve_large(items, count);
    items.resize(count, value);
    return items;
}

// Grows in long strides, since room that is never written takes no memory.
template <typename T>
inline void append_large(std::vector<T>& items, const T& item) {
    constexpr size_t longest_stride = (256 << 20) / sizeof(T);
    if (const size_t size = items.size(); size == items.capacity()) [[unlikely]]
        reserve_large(items, size + std::max(size, std::min(7 * size, longest_stride)));
    items.push_back(item);
}

}  // namespace perfgap
