#pragma once

#include "heap/formats/hprof/hprof_census.h"

namespace perfgap::heap::hprof {

// An HPROF dump's classes, sized and counted, and the ways in which its records name them.
struct ClassTable {
    std::vector<Class> classes;
    ObjectLayout layout;
    AddressTable<ClassId> by_address;
    std::array<ClassId, type_names.size()> primitive_arrays{};  // by element type
    ClassId class_of_classes = none;
    std::vector<std::vector<uint64_t>> constants;  // by class: what it refers to that no static field shows
    std::vector<bool> has_all_fields;              // by class: its record and its superclasses' were all there
    uint64_t undescribed = 0;                      // classes that have instances but no record

    ClassId stack_chunks = none;
    uint32_t stack_size_offset = 0;  // among a chunk's fields

    uint64_t stack_chunk_bytes(const char* fields) const;
    uint64_t array_bytes(ClassId id, uint64_t length) const {
        const Class& type = classes[id];
        return round_up(type.instance_bytes + length * width_of(type.element, layout.reference_bytes),
                        layout.alignment);
    }
    uint64_t class_object_bytes(ClassId id) const;
};

ClassTable build_class_table(const DumpFile& file, const Outline& outline, const Census& census);

}  // namespace perfgap::heap::hprof
