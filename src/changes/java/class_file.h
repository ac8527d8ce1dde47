#pragma once

#include "changes/bodies.h"

// Both throw an Error for a damaged class file.
namespace perfgap::changes {

std::string name_of_class(std::string_view class_file);  // with slashes

// The methods that are not abstract. Their places lack the container and the source.
std::vector<Body> read_class(std::string_view class_file);

}  // namespace perfgap::changes
