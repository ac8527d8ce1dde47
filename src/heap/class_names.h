#pragma once

#include <string>
#include <string_view>

#include "base/java_names.h"
#include "heap/model.h"

namespace perfgap::heap {

// Whether the class is the named one or descends from it.
bool extends(const std::vector<Class>& classes, ClassId id, std::string_view ancestor);

// A class that inherits from itself or from more than 1,000 others, or `none`.
ClassId first_with_endless_ancestry(const std::vector<Class>& classes);

// A Java class of which only the name is known, which tells whether it is an array and of what.
Class class_of_name(std::string name);

// Whether a class or method is the JDK's, or part of a library of collections or of a language's runtime.
bool is_general_purpose(std::string_view name);

// Without the numbers and addresses that a VM gives to lambdas, proxies, and hidden and anonymous classes.
std::string without_serial_numbers(std::string name);

// For a class that has instances in a dump, but no record.
std::string undescribed_class_name(uint64_t address);

// Sets `referent_strength` on the classes that descend from java.lang.ref's.
void mark_reference_classes(std::vector<Class>& classes);

}  // namespace perfgap::heap
