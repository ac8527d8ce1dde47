#include "cli/commands.h"

namespace perfgap::cli {

void add_flame(Command& /*root*/) {}

}  // namespace perfgap::cli
