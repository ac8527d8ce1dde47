#pragma once

#include "heap/queries/paths.h"
#include "heap/values.h"

namespace perfgap::heap {

// The step of a path that people know from their own code.
struct Holder {
    enum class Kind : uint8_t { unknown, object, field, static_field, stack, global_variable };

    Kind kind = Kind::unknown;
    ObjectId object = none;
    ClassId type = none;  // that has the field
    Reference reference;
};

// The runtime's own classes on a path are mostly the insides of collections. This is the last step from another class,
// from a static field or from a stack.
Holder known_holder(const Values& values, const RootPath& path);

}  // namespace perfgap::heap
