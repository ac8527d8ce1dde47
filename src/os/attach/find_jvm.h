#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>

namespace perfgap::os {

// The main class, jar or source file in a command line of `java`; empty if it shows none.
std::string main_program_in(std::span<const std::string> command);

// A class may be named without its package, and a file without its folder and ending.
bool names_program(std::string_view name, std::string_view program);

// The one running JVM whose main program has that name. Throws an Error that lists the choices if there are none or
// several.
pid_t find_jvm(std::string_view name);

}  // namespace perfgap::os
