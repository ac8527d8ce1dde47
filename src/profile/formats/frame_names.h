#pragma once

#include "profile/formats/builder.h"

// Frames from formats that give little more than a name.
namespace perfgap::profile {

// Whether some part of a profile names a method of the JDK.
bool shows_jvm(std::string_view text);

// A method of a JVM or of Ruby, or else a native function. Where the profile is known to be `of_jvm`, a class may have
// any name, as those of Scala, Clojure and obfuscated code do.
Frame frame_spelled(std::string_view text, bool of_jvm, Builder& builder);

// A Ruby method as other profilers name it. Without a class, its file tells it from its namesakes.
Frame ruby_frame_in_file(std::string_view name, std::string_view path, Builder& builder);

// The reverse of module_of_ruby, by which the files that perfgap writes mark Ruby's frames.
std::optional<Frame> ruby_frame_of_module(std::string_view module, NameId symbol, NameId file);

}  // namespace perfgap::profile
