#pragma once

#include "heap/formats/hprof/hprof_classes.h"

namespace perfgap::heap::hprof {

struct SpareClassObject {
    uint64_t address = 0, bytes = 0;
};

// With class data sharing, the heap holds a class object for every archived class, loaded or not. HotSpot counts
// them all, but dumps only the loaded ones. The others show as elements of the archive's root array that lead to no
// record, and each reaches to the next object.
std::vector<SpareClassObject> find_spare_class_objects(const DumpFile& file, uint32_t id_bytes, const ClassTable& table,
                                                       const std::vector<Part>& parts);

}  // namespace perfgap::heap::hprof
