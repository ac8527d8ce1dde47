#pragma once

#include <span>

#include "heap/model.h"

// How HotSpot places fields, which decides the size of an object.
namespace perfgap::heap {

struct HotSpotLayout : ObjectLayout {
    bool fills_inherited_gaps = true;  // from JDK 15
    bool tight_arrays = false;         // from JDK 23, elements are aligned to their own width only
    uint32_t word_bytes = 8;

    uint32_t array_header(Type element) const;
};

struct InstanceSize {
    uint32_t bytes = 0;
    uint32_t hidden_bytes = 0;
};

// By class. A superclass must come before its subclasses in `order`.
std::vector<InstanceSize> instance_sizes(const std::vector<Class>& classes, std::span<const ClassId> order,
                                         const HotSpotLayout& layout);

// A class object holds its class's static fields after its own.
uint64_t class_object_bytes(const Class& of, uint32_t own_bytes, const ObjectLayout& layout);

}  // namespace perfgap::heap
