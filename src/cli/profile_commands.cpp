// The commands that read profiles and compilation logs.

#include <algorithm>

#include "answers/jit/jit.h"
#include "answers/profile/profile.h"
#include "answers/profile/resident.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/filter_options.h"
#include "cli/heap/commands.h"
#include "cli/output.h"

namespace perfgap::cli {
namespace {

std::string joined_groupings(std::string_view separator) {
    std::string names;
    for (const auto& [name, grouping] : answers::grouping_names)
        names.append(names.empty() ? "" : separator).append(name);
    return names;
}

profile::Grouping parse_grouping(std::string_view text) {
    for (const auto& [name, grouping] : answers::grouping_names) {
        if (name == to_lower(text)) return grouping;
    }
    throw UsageError("'{}' is not one of {}", text, joined_groupings(", "));
}

// The request, with the front end's way to read its files.
template <typename Request>
Request read_by(const Command& command, Request request) {
    request.load = command.front_end().loader_of(request.files);
    return request;
}

// A command that has set `event` gets no option for it.
void add_view_options(Command& command, answers::ProfileRequest& options) {
    command.arguments(
        "FILE", options.files,
        "Recordings, or one profile by another tool, such as JFR, pprof, perf or stackprof; - for standard input");
    if (options.event.empty()) {
        command.option("-e,--event", "EVENT", "Such as cpu (the default), alloc, live, malloc, lock or wall",
                       options.event);
        add_idle_option(command, options.with_idle);
    }
    command.option("--min-age", "N", "Only live objects that have survived N collections",
                   parsed(options.min_age, parse_count));
    add_filter_options(command, options.filter);
    add_confidence_option(command, options.confidence);
}

}  // namespace

void add_top(Command& root) {
    const auto request = std::make_shared<answers::TopRequest>();
    Command command = root.subcommand("top", "List where a recording's samples fell");
    command.option("--by", joined_groupings("|"), "What a row stands for (default symbol)",
                   parsed(request->by, parse_grouping));
    add_view_options(command, *request);
    answer_with(command, request, [command](const auto& asked) { return top(read_by(command, asked)); });
}

void add_callers(Command& root) {
    const auto options = std::make_shared<answers::ProfileRequest>();
    Command command = root.subcommand("callers", "List the callers and callees of a method or function");
    add_view_options(command, *options);
    command.footer("After the files comes SYMBOL: a full name, or a unique end or part of one.");
    answer_with(command, options, [command](answers::ProfileRequest request) {
        if (request.files.size() < 2)
            throw UsageError("name a file and then a symbol, as in: callers app.pgr HashMap.get");
        const std::string symbol = request.files.back();
        request.files.pop_back();
        return callers(read_by(command, request), symbol);
    });
}

void add_flame(Command& root) {
    const auto request = std::make_shared<answers::ProfileRequest>();
    const auto output = std::make_shared<OutputOptions>();
    Command command = root.subcommand("flame", "Draw a recording as a flame graph in a self-contained page");
    add_page_option(command, *output);
    add_folding_option(command, request->filter);
    add_view_options(command, *request);
    add_output_options(command, *output);
    command.action([command, request, output] {
        if (!output->with_page) throw UsageError("name the page to write, as in -o flame.html");
        request->presentation = *output;
        emit(flame(read_by(command, *request)), *output);
        command.front_end().tell("Wrote " + output->html_file);
        return 0;
    });
}

void add_timeline(Command& root) {
    const auto request = std::make_shared<answers::ProfileRequest>();
    Command command = root.subcommand("timeline", "Find when threads stalled; the page has a lane for each thread");
    add_view_options(command, *request);
    answer_with(command, request, [command](const auto& asked) { return timeline(read_by(command, asked)); });
}

void add_memory(Command& root) {
    const auto request = std::make_shared<answers::ProfileRequest>();
    Command command = root.subcommand("memory", "Show what a recorded program's resident memory is used for");
    command.arguments("FILE", request->files, "Recordings; - for standard input");
    add_time_options(command, request->filter);
    answer_with(command, request, [command](const auto& asked) { return resident_memory(read_by(command, asked)); });
}

void add_leaks(Command& root) {
    const auto request = std::make_shared<answers::ProfileRequest>();
    request->event = profile::events::live;
    Command command =
        root.subcommand("leaks", "Find the lines whose objects, buffers, threads or classes keep piling up");
    add_view_options(command, *request);
    command.footer("After the recordings may come a heap dump of the same process, to name what holds the objects.");
    answer_with(command, request, [command](answers::ProfileRequest asked) {
        asked = read_by(command, asked);
        if (asked.files.size() < 2 || !is_heap_dump(asked.files.back())) return likely_leaks(asked, nullptr);
        const std::shared_ptr<answers::HeapDump> dump = command.front_end().dump(asked.files.back());
        asked.files.pop_back();
        return likely_leaks(asked, dump.get());
    });
}

void add_jit(Command& root) {
    const auto options = std::make_shared<answers::JitRequest>();
    Command command = root.subcommand("jit", "Show what the JIT compiled, or what it compiled on one side only");
    command.arguments("FILES", options->a, "Recordings, JFR files, or compilation logs of HotSpot or OpenJ9")
        .list("--vs", "FILES", "Runs to compare them with; give several a side", options->b);
    add_confidence_option(command, options->confidence);
    answer_with(command, options, answers::compilations);
}

}  // namespace perfgap::cli
