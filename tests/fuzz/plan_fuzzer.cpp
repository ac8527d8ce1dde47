// Plans: read and completed, but never run.
#include "experiment/plan_file.h"
#include "experiment/store/manifest.h"
#include "fuzzer.h"

namespace perfgap::fuzz {

void try_input(std::string_view bytes) {
    experiment::Plan plan = experiment::read_plan(as_file(bytes));
    complete(plan);
    manifest_for(plan);
}

}  // namespace perfgap::fuzz
