#include "jit/load.h"

#include <algorithm>

#include "base/error.h"
#include "base/other_formats.h"
#include "base/parallel.h"
#include "jit/combine.h"
#include "jit/formats/readers.h"
#include "profile/formats/foreign.h"
#include "profile/formats/recording.h"
#include "profile/series.h"

namespace perfgap::jit {
namespace {

constexpr uint64_t largest_jit_input = uint64_t{16} << 30;

CompilerRun run_of_jvm(const profile::Profile& recording, const std::string& file) {
    if (profile::is_of_ruby_alone(recording))
        throw Error("{} is a recording of Ruby, and `jit` tells only of a JVM's compilers", file);
    return run_of_recording(recording);
}

CompilerRun read_any_run(const Input& input) {
    const std::string_view bytes = input.bytes();
    if (profile::is_recording(bytes)) return run_of_jvm(profile::read_recording(bytes, input.name()), input.name());
    if (profile::is_jfr(bytes)) return read_jfr_compilations(input);
    // Any amount of the program's own output may come first.
    for (std::string_view rest = bytes; !rest.empty();) {
        const auto* end = std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; });
        const std::string_view line(rest.begin(), end);
        if (is_hotspot_compilation(line)) return read_hotspot_log(bytes);
        if (is_openj9_compilation(line)) return read_openj9_log(bytes);
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    refuse_by_name(bytes, input.name());
    throw Error(
        "{} tells of no compilation; give a perfgap recording, JFR, or the output of -XX:+PrintCompilation, "
        "-Xlog:jit+compilation=debug or OpenJ9's -Xjit:verbose",
        input.name());
}

CompilerRun with_file_name(CompilerRun run, std::string file) {
    run.file = std::move(file);
    for (std::string& warning : run.warnings) {
        if (!warning.starts_with(run.file + ":")) warning = fmt::format("{}: {}", run.file, warning);
    }
    return run;
}

// Several files are those of one continuous recording.
CompilerRun load_group(const std::vector<std::string>& files, const std::vector<size_t>& group) {
    if (group.size() == 1) return load_run(files[group[0]]);
    std::vector<std::string> parts(group.size());
    std::ranges::transform(group, parts.begin(), [&](size_t i) { return files[i]; });
    return with_file_name(run_of_jvm(profile::load_profiles(parts), parts[0]),
                          fmt::format("{} and {} more", parts[0], parts.size() - 1));
}

}  // namespace

CompilerRun load_run(const Path& path) {
    const Input input(path, largest_jit_input);
    CompilerRun run = read_any_run(input);
    if (input.cut_short()) run.warnings.emplace_back("the compressed file is cut short; this is what could be read");
    return with_file_name(std::move(run), input.name());
}

std::vector<CompilerRun> load_runs(const std::vector<std::string>& paths) {
    const std::vector<std::string> files = with_archives_listed(paths);
    const std::vector<std::vector<size_t>> groups = profile::group_by_launch(files);
    std::vector<CompilerRun> runs(groups.size());
    parallel_for(groups.size(), [&](size_t i) { runs[i] = load_group(files, groups[i]); });
    return combine_launches(std::move(runs));
}

}  // namespace perfgap::jit
