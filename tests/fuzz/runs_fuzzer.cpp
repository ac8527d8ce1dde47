// Run directories: read and judged. The input is the manifest, the blocks and the launches' files, with NULs between.
#include <fstream>

#include "base/error.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "experiment/store/store.h"
#include "experiment/verdicts/verdict.h"
#include "fuzzer.h"

namespace perfgap::fuzz {

void try_input(std::string_view bytes) {
    const ScratchFolder runs;
    std::filesystem::create_directory(runs.path() / "launches");
    const std::vector<std::string_view> files = split(bytes, '\0');
    for (size_t i = 0; i < std::min<size_t>(files.size(), 20); ++i)
        std::ofstream(runs.path() / (i == 0   ? "experiment.json"
                                     : i == 1 ? "blocks.jsonl"
                                              : fmt::format("launches/{:06}.json", i - 2)))
            << files[i];
    std::vector<std::string> warnings;
    judge(experiment::load_runs({runs.path()}, warnings));
}

}  // namespace perfgap::fuzz
