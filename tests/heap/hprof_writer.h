#pragma once

#include <map>
#include <string>
#include <vector>

#include "heap/model.h"

namespace perfgap::heap {

// Builds a small HPROF dump with 8-byte identifiers. Addresses are the caller's to choose.
class HprofWriter {
public:
    static constexpr uint64_t object_class = 0x1000, array_class = 0x1100, reference_class = 0x1200,
                              soft_class = 0x1300, weak_class = 0x1400, phantom_class = 0x1500;

    // Starts with the classes above. A reference object's one field is its referent.
    HprofWriter();

    void add_class(uint64_t address, const std::string& name, uint64_t super, const std::vector<Field>& fields,
                   const std::vector<Field>& statics = {}, uint64_t loader = 0);
    // One value for each field: the class's own first, then its superclass's.
    void add_instance(uint64_t address, uint64_t class_address, const std::vector<uint64_t>& values);
    void add_object_array(uint64_t address, const std::vector<uint64_t>& elements);
    void add_primitive_array(uint64_t address, Type type, std::string_view big_endian_elements);
    void add_root(uint64_t address);
    void end_segment();

    std::string finish();

private:
    uint64_t add_text(const std::string& text);

    std::string file_, segment_, segments_;
    uint64_t next_text_ = 1;
    std::map<uint64_t, std::vector<Type>> field_types_;  // by class, with inherited ones
};

}  // namespace perfgap::heap
