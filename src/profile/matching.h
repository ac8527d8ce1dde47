#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"

namespace perfgap::profile {

// A symbol's name without what differs between launches and builds: the addresses and numbers in lambda, proxy and
// hidden classes, and compilers' clone suffixes.
std::string stable_symbol(std::string_view name);
std::string stable_ruby_symbol(std::string_view name);

// A library's or jar's name without its folder, version, or the random part of a temporary copy.
std::string stable_file(std::string_view name);

// Whether it is a method of the program or its libraries, and not of the runtime.
bool is_own_method(std::string_view symbol, FrameKind kind);

// Of a Java or Ruby method. For Ruby the package is the outermost namespace, and both are empty outside methods.
std::string_view class_of(std::string_view symbol, FrameKind kind);
std::string_view package_of(std::string_view symbol, FrameKind kind);

}  // namespace perfgap::profile
