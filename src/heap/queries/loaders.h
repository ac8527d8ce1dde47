#pragma once

#include "heap/values.h"

namespace perfgap::heap {

// A class loader that has classes in the dump.
struct Loader {
    ObjectId object = none;
    std::vector<ClassId> classes;
    // It was closed, or Tomcat has stopped its application.
    bool is_stopped = false;
};

// Those that are not unreachable, without the boot loader; by address.
std::map<uint64_t, Loader> find_loaders(const Values& values);

// Its class, its name if it has one, and whether it is stopped. That is the same in every dump.
std::string kind_of_loader(const Values& values, const Loader& loader);

}  // namespace perfgap::heap
