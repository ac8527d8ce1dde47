#include "answers/comparison/recorded_code.h"

#include <algorithm>

namespace perfgap::answers {
namespace {

namespace fs = std::filesystem;

bool is_as_it_was(const Path& path, fs::file_time_type then) {
    std::error_code error;
    if (!is_directory(path, error)) return last_write_time(path, error) <= then && !error;
    constexpr size_t most_files = 200'000;
    size_t files = 0;
    for (fs::recursive_directory_iterator entry(path, error); !error && entry != end(entry); entry.increment(error)) {
        if (++files > most_files || (entry->path().extension() == ".class" && entry->last_write_time(error) > then))
            return false;
    }
    return !error;
}

}  // namespace

void RecordedCode::add(const profile::Profile& profile, const Path& recording) {
    std::error_code error;
    earliest = std::min(earliest, last_write_time(recording, error));  // the earliest time there is, on an error
    for (const profile::Process& process : profile.processes) {
        for (const Path path : process.code_paths) {
            // No program is among them, as `compare_code` would start one that is called ruby.
            const Path type = path.extension();
            if (type == ".jar" || type == ".war" || type == ".rb" || is_directory(path, error)) paths.insert(path);
        }
    }
}

changes::CodeComparison compare_recorded_code(const std::array<RecordedCode, 2>& sides,
                                              const causes::Evidence& evidence) {
    for (const RecordedCode& side : sides) {
        const auto is_unchanged = [&](const Path& path) { return is_as_it_was(path, side.earliest); };
        if (side.paths.empty() || !std::ranges::all_of(side.paths, is_unchanged)) return {};
    }
    return changes::compare_code(std::vector(sides[0].paths.begin(), sides[0].paths.end()),
                                 std::vector(sides[1].paths.begin(), sides[1].paths.end()), sampled_methods(evidence));
}

}  // namespace perfgap::answers
