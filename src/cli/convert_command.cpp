#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/filter_options.h"
#include "cli/output.h"
#include "profile/formats/converted_kinds.h"
#include "profile/formats/writers.h"
#include "profile/series.h"

namespace perfgap::cli {
namespace {

struct ConvertOptions {
    std::vector<std::string> files;
    std::string output, format, event;
    profile::Filter filter;
};

std::string target_format(const ConvertOptions& options) {
    const std::string name = to_lower(options.format.empty() ? options.output : "." + options.format);
    for (const auto& [ending, format] : {std::pair(".pb.gz", "pprof"),
                                         {".pprof", "pprof"},
                                         {".jfr", "jfr"},
                                         {".collapsed", "collapsed"},
                                         {".folded", "collapsed"},
                                         {".speedscope.json", "speedscope"},
                                         {".speedscope", "speedscope"}}) {
        if (name.ends_with(ending)) return format;
    }
    throw UsageError(
        "name the output OUT.pb.gz, OUT.jfr, OUT.collapsed or OUT.speedscope.json, or give --as pprof, jfr, collapsed "
        "or speedscope");
}

// Returns the main one. pprof could hold all, but has one period, and servers file the whole under one event's name.
std::string keep_events(profile::Profile& profile, const ConvertOptions& options, const std::string& format) {
    const bool wants_all = to_lower(options.event) == "all", named = !options.event.empty() && !wants_all;
    std::string event = choose_event(profile, named ? options.event : "", profile::describe_files(options.files));
    if (!named && (format == "jfr" || (format == "pprof" && wants_all))) return event;
    if (std::erase_if(profile.samples, [&](const auto& entry) { return entry.first != event; }) > 0 && !named) {
        profile.warnings.push_back(fmt::format("only '{}' is written; -e chooses another event{}", event,
                                               format == "pprof" ? ", and -e all writes every one" : ""));
    }
    return event;
}

int run_convert(const ConvertOptions& options) {
    if (options.output.empty()) throw UsageError("name the file to write, as in -o profile.pb.gz");
    const std::string format = target_format(options);
    for (const std::string& file : options.files) {
        if (std::error_code missing;
            std::filesystem::equivalent(file == "-" ? "/dev/stdin" : file, options.output, missing))
            throw UsageError("that would overwrite the profile {}; give another name", file);
    }
    const Destination destination(options.output, profile::converted_kind(format, options.output));
    profile::Profile profile = load_filtered(options.files, options.filter, profile::Lines::wanted);
    const std::string event = keep_events(profile, options, format);
    if (!profile.epoch) profile.epoch = profile::epoch_of_files(options.files, time_span(profile));
    const profile::TimeRange span = filtered_span(options.filter, profile);
    const std::string bytes = format == "pprof"       ? write_pprof(profile, event, span)
                              : format == "jfr"       ? write_jfr(profile, profile.warnings, span)
                              : format == "collapsed" ? write_collapsed(profile, event)
                                                      : write_speedscope(profile, event);
    destination.write(bytes);
    for (const std::string& warning : profile.warnings) warn(warning);
    return 0;
}

}  // namespace

void add_convert(Command& root) {
    const auto options = std::make_shared<ConvertOptions>();
    Command command = root.subcommand("convert", "Write a profile as pprof, JFR, collapsed stacks or speedscope");
    command.arguments("FILE", options->files, "Recordings, or another tool's profile")
        .option("-o,--output", "FILE",
                "OUT.pb.gz, OUT.jfr, OUT.collapsed, OUT.speedscope.json, or - for standard output", options->output)
        .option("--as", "pprof|jfr|collapsed|speedscope", "The format, where the name does not say", options->format)
        .option("-e,--event", "EVENT", "The samples to write; all for every event, in pprof or JFR", options->event);
    add_filter_options(command, options->filter);
    command.action([options] { return run_convert(*options); });
}

}  // namespace perfgap::cli
