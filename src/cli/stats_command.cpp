#include "cli/commands.h"

namespace perfgap::cli {

void add_stats(Command& /*root*/) {}

}  // namespace perfgap::cli
