// Compilations from logs, JFR and recordings: read, summed up and contrasted with themselves.
#include "fuzzer.h"
#include "jit/census.h"
#include "jit/contrast.h"
#include "jit/load.h"

namespace perfgap::fuzz {

void try_input(std::string_view bytes) {
    const jit::CompilerRun run = jit::load_run(as_file(bytes));
    const std::span runs(&run, 1);
    census_of(runs);
    churn_of(runs);
    failures_of(runs);
    laggards_of(runs);
    timeline_of(runs, 20);
    jit::contrast_methods({runs, runs});
    jit::contrast_calls({runs, runs});
}

}  // namespace perfgap::fuzz
