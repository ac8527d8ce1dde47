#include "cli/heap/heap_commands.h"

namespace perfgap::cli {

void add_heap_content_commands(Command& /*heap*/) {}

}  // namespace perfgap::cli
