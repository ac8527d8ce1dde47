#include "cli/commands.h"

namespace perfgap::cli {

void add_top(Command& /*root*/) {}

}  // namespace perfgap::cli
