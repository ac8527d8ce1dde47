#pragma once

#include "base/file.h"
#include "heap/model.h"

namespace perfgap::heap {

struct ObjectTotal {
    uint64_t objects = 0, bytes = 0;

    ObjectTotal& operator+=(const ObjectTotal& more) {
        objects += more.objects;
        bytes += more.bytes;
        return *this;
    }
};

struct ClassTotals {
    std::array<ObjectTotal, state_names.size()> by_state;
    uint64_t retained = 0;  // by its instances together, with those that retain one another counted once

    ObjectTotal live() const;
};

struct Irregularities {
    // Old JVMs refer to objects of their own that they leave out.
    uint64_t dangling_references = 0;
    uint64_t shared_addresses = 0;
};

// All that an index holds besides its columns.
struct Facts {
    Description description;
    std::vector<ClassTotals> totals;  // by class
    Irregularities irregularities;
};

void save_facts(const Facts& facts, const Path& index);
Facts load_facts(const Path& index);

}  // namespace perfgap::heap
