#include "cli/filter_options.h"

#include "base/error.h"
#include "base/units.h"
#include "profile/series.h"

namespace perfgap::cli {

void add_filter_options(Command& command, profile::Filter& filter) {
    command
        .option("--thread", "PATTERN", "Only threads with this in their name, or this id",
                [&filter](const auto& text) { filter.thread = text; })
        .option("--from", "TIME", "Only samples from this long after the start", parsed(filter.from, parse_seconds))
        .option("--to", "TIME", "Only samples before this long after the start", parsed(filter.to, parse_seconds))
        .option("--include", "PATTERN", "Only stacks with such a frame",
                [&filter](const auto& text) { filter.include.push_back(text); })
        .option("--exclude", "PATTERN", "No stacks with such a frame",
                [&filter](const auto& text) { filter.exclude.push_back(text); });
}

std::string describe_files(const std::vector<std::string>& files) {
    return files.size() == 1 ? files[0] : fmt::format("{} (and {} more)", files.at(0), files.size() - 1);
}

void refuse_to_overwrite(const std::vector<std::string>& files, const std::string& output) {
    for (const std::string& file : files) {
        if (std::error_code missing; std::filesystem::equivalent(file, output, missing)) {
            throw UsageError("that would overwrite the profile {}; give another name", file);
        }
    }
}

profile::Profile load_filtered(const std::vector<std::string>& files, const profile::Filter& filter,
                               profile::Lines lines) {
    if (files.empty()) throw UsageError("FILE is required; see --help");
    profile::Profile profile = profile::load_profiles(files, lines);
    apply_filter(filter, profile);
    return profile;
}

}  // namespace perfgap::cli
