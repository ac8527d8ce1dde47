#pragma once

#include <string>
#include <string_view>

#include "heap/model.h"

namespace perfgap::heap {

// Any spelling of a class name as in source: "java/lang/String", "[B" and "[Ljava.lang.Object;" become
// java.lang.String, byte[] and java.lang.Object[].
std::string source_name(std::string_view name);

// Whether the class is the named one or descends from it.
bool extends(const std::vector<Class>& classes, ClassId id, std::string_view ancestor);

// Sets `referent_strength` on the classes that descend from java.lang.ref's.
void mark_reference_classes(std::vector<Class>& classes);

}  // namespace perfgap::heap
