#pragma once

#include <string>

namespace perfgap::ruby {

// It is called `perfgap`, holds the scripts too, and lies beside `perfgap.rb`.
const std::string& agent_folder();

// Tells the ProcessFacts of the interpreter and the files that Ruby has loaded, and from now on of
// each that it loads. That makes no Ruby object. It needs the VM lock.
void follow_loaded_files();

}  // namespace perfgap::ruby
