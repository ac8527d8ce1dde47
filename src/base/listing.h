#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

namespace perfgap {

struct Listing {
    std::vector<Path> files;  // sorted
    bool complete = true;
};

// The wanted files below a folder, in the subfolders whose names `enters` accepts. It gives up after 200,000 entries.
Listing list_files(const Path& folder, const std::function<bool(const std::string&)>& enters,
                   const std::function<bool(const Path&)>& wants);

// The class files below a folder of the class path.
Listing list_classes(const Path& folder);

}  // namespace perfgap
