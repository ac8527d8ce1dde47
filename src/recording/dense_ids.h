#pragma once

#include <tsl/robin_map.h>

#include <array>

#include "recording/encoding.h"
#include "recording/page_allocator.h"

namespace perfgap::recording {

struct WordsHash {
    template <typename Word, size_t Count>
    size_t operator()(const std::array<Word, Count>& words) const {
        uint64_t hash = 0;
        for (const Word word : words) hash = scramble(hash + word);
        return hash;
    }
};

// The array's own comparison calls memcmp.
struct WordsEqual {
    template <typename Word, size_t Count>
    bool operator()(const std::array<Word, Count>& a, const std::array<Word, Count>& b) const {
        Word difference = 0;
        for (size_t i = 0; i < Count; ++i) difference |= a[i] ^ b[i];
        return difference == 0;
    }
};

// These tables are most of what the agent adds to its host's memory, so they are filled further than is usual.
template <typename Key>
struct DenseIds : tsl::robin_map<Key, uint32_t, WordsHash, WordsEqual, PageAllocator<std::pair<Key, uint32_t>>> {
    DenseIds() { this->max_load_factor(0.85F); }
};

}  // namespace perfgap::recording
