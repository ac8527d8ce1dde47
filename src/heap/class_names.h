#pragma once

#include <string>
#include <string_view>

#include "base/java_names.h"
#include "heap/model.h"

namespace perfgap::heap {

// Whether the class is the named one or descends from it.
bool extends(const std::vector<Class>& classes, ClassId id, std::string_view ancestor);

// Sets `referent_strength` on the classes that descend from java.lang.ref's.
void mark_reference_classes(std::vector<Class>& classes);

}  // namespace perfgap::heap
