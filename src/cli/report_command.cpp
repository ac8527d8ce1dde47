#include "cli/commands.h"

namespace perfgap::cli {

void add_report(Command& /*root*/) {}

}  // namespace perfgap::cli
