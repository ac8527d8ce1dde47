#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string_view>

namespace perfgap::recording {

// What a resident page is used for. Recordings hold the parts in this order.
enum class MemoryPart : uint8_t { heap, free_heap, classes, code, threads, direct, malloc, mapped, runtime };

struct MemoryPartWords {
    std::string_view name;   // in tables
    std::string_view label;  // in sentences
};

inline constexpr auto memory_part_words = std::to_array<MemoryPartWords>({
    {"heap", "heap in use"},
    {"free heap", "free heap"},
    {"classes", "classes"},
    {"code", "compiled code"},
    {"threads", "thread stacks"},
    {"direct", "direct buffers"},
    {"malloc", "malloc"},
    {"mapped", "mapped files"},
    {"runtime", "the runtime's own"},
});

constexpr const MemoryPartWords& words_of(MemoryPart part) { return memory_part_words[static_cast<size_t>(part)]; }

inline constexpr auto all_memory_parts = [] {
    std::array<MemoryPart, memory_part_words.size()> parts{};
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = static_cast<MemoryPart>(i);
    return parts;
}();

template <typename Amount>
struct ByMemoryPart {
    std::array<Amount, memory_part_words.size()> amounts{};

    Amount& operator[](MemoryPart part) { return amounts[static_cast<size_t>(part)]; }
    const Amount& operator[](MemoryPart part) const { return amounts[static_cast<size_t>(part)]; }
    Amount total() const { return std::accumulate(amounts.begin(), amounts.end(), Amount{}); }
};

}  // namespace perfgap::recording
