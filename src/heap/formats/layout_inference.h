#pragma once

#include "heap/formats/hprof/hotspot_layout.h"
#include "heap/formats/layout_evidence.h"

namespace perfgap::heap {

// HPROF does not store sizes. This finds the layout that best explains the distances between neighbouring objects,
// and sets each class's `instance_bytes` and `hidden_bytes` from it. `evidence` is by class, and in `order`
// superclasses come first.
ObjectLayout infer_sizes(std::vector<Class>& classes, std::span<const ClassId> order,
                         std::span<const SizeEvidence> evidence, uint32_t id_bytes, uint64_t address_bits);

}  // namespace perfgap::heap
