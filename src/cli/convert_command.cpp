#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/converted_kinds.h"
#include "cli/filter_options.h"
#include "cli/output.h"
#include "profile/formats/writers.h"
#include "profile/load.h"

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

int run_convert(const ConvertOptions& options) {
    if (options.output.empty()) throw UsageError("name the file to write, as in -o profile.pb.gz");
    const std::string format = target_format(options);
    for (const std::string& file : options.files)
        refuse_to_overwrite({file == "-" ? "/dev/stdin" : file}, options.output);
    const Destination destination(options.output, converted_kind(format, options.output));
    profile::Profile profile = load_filtered(options.files, options.filter, profile::Lines::wanted);
    const std::string event = choose_event(profile, options.event, describe_files(options.files));
    if (!options.event.empty()) std::erase_if(profile.samples, [&](const auto& entry) { return entry.first != event; });
    if (profile.samples.size() > 1 && (format == "collapsed" || format == "speedscope")) {
        profile.warnings.push_back(
            fmt::format("this format holds one event, so only '{}' is written; -e chooses another", event));
    }
    const std::string bytes = format == "pprof"       ? write_pprof(profile, event)
                              : format == "jfr"       ? write_jfr(profile, profile.warnings)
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
        .option("-e,--event", "EVENT", "Write only these samples", options->event);
    add_filter_options(command, options->filter);
    command.action([options] { return run_convert(*options); });
}

}  // namespace perfgap::cli
