#include "cli/commands.h"

namespace perfgap::cli {

void add_compare(Command& /*root*/) {}

}  // namespace perfgap::cli
