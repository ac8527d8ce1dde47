#pragma once

namespace perfgap::ruby {

// Tells the ProcessFacts of the interpreter, the main script and the files that Ruby has loaded, and from now on of
// each that it loads. That makes no Ruby object. It needs the VM lock.
void follow_loaded_files();

}  // namespace perfgap::ruby
