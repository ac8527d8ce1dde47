#pragma once

#include "heap/formats/address_table.h"
#include "heap/formats/openj9/phd_records.h"

namespace perfgap::heap::phd {

// Objects start at multiples of this.
inline constexpr uint64_t object_alignment = 8;

constexpr uint64_t padded(uint64_t bytes) { return round_up(bytes, object_alignment); }

struct ClassEntry {
    uint64_t offset = 0, address = 0, super = 0, instance_bytes = 0;
    std::string name;
    std::vector<uint64_t> references;
};

struct InstanceCount {
    uint64_t objects = 0;
    uint64_t least_gap = UINT32_MAX;  // to the next object: the size, if the class's record is lost
};

struct ArrayCount {
    uint64_t objects = 0, stored_bytes = 0;
    uint64_t narrow_content = 0, wide_content = 0;  // padded, with references of 4 and of 8 bytes
};

struct Piece {
    Position start;
    uint64_t objects = 0;  // without class objects
};

// What one pass finds. OpenJ9 describes classes last, so until then they are addresses.
struct Survey {
    std::vector<Piece> pieces;
    std::vector<ClassEntry> classes;
    AddressTable<InstanceCount> instances;                       // by class
    AddressTable<ArrayCount> object_arrays;                      // by element class
    std::array<ArrayCount, type_names.size()> primitive_arrays;  // by Type
    // Where arrays come with their sizes: the least that one takes besides its elements, and the longest of references.
    uint64_t least_array_overhead = UINT32_MAX, longest_array = 0, longest_array_bytes = 0;
    bool complete = false;
};

// `wanted` has addresses of objects as its keys, and gets the addresses of their classes.
Survey take_survey(const DumpFile& file, const Header& header, AddressTable<uint64_t>& wanted,
                   const Progress& progress);

}  // namespace perfgap::heap::phd
