#include "cli/filter_options.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace perfgap::cli {

void add_time_options(Command& command, profile::Filter& filter) {
    command.option("--from", "TIME", "Only samples from this long after the start", parsed(filter.from, parse_seconds))
        .option("--to", "TIME", "Only samples before this long after the start", parsed(filter.to, parse_seconds));
}

void add_filter_options(Command& command, profile::Filter& filter) {
    command.option("--thread", "PATTERN", "Only threads with this in their name, or this id",
                   [&filter](const auto& text) { filter.thread = text; });
    add_time_options(command, filter);
    command
        .option("--include", "PATTERN", "Only stacks with such a frame",
                [&filter](const auto& text) { filter.include.push_back(text); })
        .option("--exclude", "PATTERN", "No stacks with such a frame",
                [&filter](const auto& text) { filter.exclude.push_back(text); });
}

void add_idle_option(Command& command, bool& with_idle) {
    command.flag("--idle", "With -e wall, also show threads that wait and hold up no work", with_idle);
}

void add_folding_option(Command& command, profile::Filter& filter) {
    command.option("--by", "symbol|own|gem", "What a frame stands for (default symbol)", [&filter](const auto& text) {
        const std::string name = to_lower(text);
        if (name != "symbol" && name != "own" && name != "gem")
            throw UsageError("'{}' is not one of symbol, own, gem", text);
        if (name != "symbol") filter.folded_by = name == "own" ? profile::Grouping::own : profile::Grouping::gem;
    });
}

}  // namespace perfgap::cli
