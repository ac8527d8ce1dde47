#include "cli/commands.h"

namespace perfgap::cli {

void add_record(Command& /*root*/) {}

}  // namespace perfgap::cli
