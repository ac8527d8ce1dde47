#pragma once

#include <array>

#include "heap/formats/hprof/hprof_records.h"
#include "heap/formats/layout_evidence.h"

// The first pass over an HPROF heap. It needs no class before its instances, and memory only per class.
namespace perfgap::heap::hprof {

struct ClassCount {
    static constexpr size_t largest_alignment = 256;

    uint64_t objects = 0;
    uint64_t first_offset = 0;  // of one of them, for messages
    uint32_t field_bytes = 0;   // in an instance's record
    bool is_array = false;
    // Enough to add up arrays' padded sizes once the layout is known.
    uint64_t elements = 0;
    std::vector<uint64_t> arrays_by_remainder;  // of their length, divided by the largest alignment
    SizeEvidence evidence;
};

struct AddressRange {
    uint64_t first = 0, last = 0;
};

struct Part {
    Stretch stretch;
    uint64_t objects = 0;
    std::vector<AddressRange> addresses;  // a few ranges that hold all its objects
};

// It holds the frames of a virtual thread after its fields, so each has a size of its own.
inline constexpr std::string_view stack_chunk_class = "jdk.internal.vm.StackChunk";

struct Census {
    AddressTable<ClassCount> by_class;                           // by class address
    std::array<ClassCount, type_names.size()> primitive_arrays;  // by element type
    uint64_t address_bits = 0;                                   // of all objects' addresses, combined
    uint64_t shortened_arrays = 0;                               // as long as a record can be
    bool lacks_references = false;                               // as one of those held objects
    std::string stack_chunks;                                    // their fields, one object's after another's
    std::vector<ClassRecord> classes;
    std::vector<RootRecord> roots;
    std::vector<Part> parts;
};

Census take_census(const DumpFile& file, const Outline& outline, const Progress& progress);

}  // namespace perfgap::heap::hprof
