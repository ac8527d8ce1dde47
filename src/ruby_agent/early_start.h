#pragma once

namespace perfgap::ruby {

// How often Ruby collects depends on the heap that a program starts with, down to a few hundred objects, and reading
// the script in RUBYOPT makes as many. So where the agent is idle at first, as in launches that are timed, it starts
// when Ruby asks for that variable, and hands it over without the script. To be called before `main`.
void hook_reading_of_options();

}  // namespace perfgap::ruby
