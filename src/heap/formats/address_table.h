#pragma once

#include <tsl/robin_map.h>

#include <cstdint>

namespace perfgap::heap {

// Addresses end in zeros, and the map looks at a hash's low bits.
struct AddressHash {
    size_t operator()(uint64_t address) const {
        const auto product = static_cast<unsigned __int128>(address) * 0x9E3779B97F4A7C15;
        return static_cast<size_t>(product >> 64) ^ static_cast<size_t>(product);
    }
};

template <typename Value>
using AddressTable = tsl::robin_map<uint64_t, Value, AddressHash>;

}  // namespace perfgap::heap
