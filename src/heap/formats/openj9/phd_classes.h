#pragma once

#include "heap/formats/openj9/openj9_roots.h"
#include "heap/formats/openj9/phd_census.h"

namespace perfgap::heap::phd {

struct Catalogue {
    // First those that the dump describes, in the order of Survey::classes.
    std::vector<Class> classes;
    AddressTable<ClassId> by_address, arrays_by_element;
    std::array<ClassId, type_names.size()> primitive_arrays{};
    ClassId class_of_classes = none;
    ObjectLayout layout;
    uint32_t array_header_bytes = 0;
    size_t undescribed = 0;
};

Catalogue catalogue_classes(const DumpFile& file, const Header& header, const Survey& survey, OpenJ9Roots& roots);

}  // namespace perfgap::heap::phd
