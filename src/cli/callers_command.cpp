#include "cli/commands.h"

namespace perfgap::cli {

void add_callers(Command& /*root*/) {}

}  // namespace perfgap::cli
