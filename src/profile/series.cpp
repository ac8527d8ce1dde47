#include "profile/series.h"

#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <deque>

#include "base/error.h"
#include "base/input.h"
#include "profile/formats/chunks.h"
#include "profile/formats/recording.h"
#include "profile/idle.h"
#include "profile/load.h"

namespace perfgap::profile {
namespace {

constexpr uint64_t largest_recording = uint64_t{16} << 30;

std::optional<int64_t> time_in_name(const Path& file) {
    static const RE2 rotated(R"((20\d{6}T\d{6})Z-\d{6,}\b)");
    std::string text;
    std::tm time{};
    if (!RE2::PartialMatch(file.filename().string(), rotated, &text) ||
        strptime(text.c_str(), "%Y%m%dT%H%M%S", &time) == nullptr) {
        return std::nullopt;
    }
    return timegm(&time) * 1'000'000'000;
}

int64_t time_of_last_write(const std::string& file) {
    using namespace std::chrono;
    const auto time = std::filesystem::is_regular_file(file)
                          ? file_clock::to_sys(std::filesystem::last_write_time(file))
                          : system_clock::now();
    return nanoseconds(time.time_since_epoch()).count();
}

}  // namespace

Profile load_profiles(const std::vector<std::string>& paths, Lines lines) {
    const std::vector<std::string> files = with_archives_listed(paths);
    if (files.size() == 1) return load_profile(files.front(), lines);
    std::deque<Input> inputs;
    std::vector<RecordingFile> recordings;
    recordings.reserve(files.size());
    for (const std::string& file : files) {
        const Input& input = inputs.emplace_back(file, largest_recording);
        if (!is_recording(input.bytes())) {
            throw Error("{} is not a perfgap recording, and only those can be read together", input.name());
        }
        const auto twin = std::ranges::find(recordings, input.bytes(), &RecordingFile::bytes);
        if (twin != recordings.end()) throw UsageError("{} and {} are the same recording", twin->name, input.name());
        recordings.push_back({input.bytes(), input.name()});
    }
    Profile profile = read_recordings(recordings);
    for (const Input& input : inputs) {
        if (input.cut_short()) profile.warnings.push_back(input.name() + " is cut short; this is what could be read");
    }
    return profile;
}

int64_t epoch_of_files(const std::vector<std::string>& files, TimeRange span) {
    std::optional<int64_t> begin;
    int64_t end = 0;
    for (const std::string& file : files) {
        if (const auto named = time_in_name(file)) begin = std::min(*named, begin.value_or(*named));
        end = std::max(end, time_of_last_write(file));
    }
    return begin ? *begin - span.begin : end - span.end;
}

Profile load_filtered(const std::vector<std::string>& files, const Filter& filter, Lines lines) {
    return load_shown(files, filter, true, lines).profile;
}

ShownProfile load_shown(const std::vector<std::string>& files, const Filter& filter, bool with_idle, Lines lines,
                        const Loader& load) {
    if (files.empty()) throw UsageError("FILE is required; see --help");
    Profile profile = load(files, lines);
    apply_filter(filter, profile);
    const double idle_seconds = with_idle ? 0 : drop_idle(profile);
    if (filter.folded_by) fold_stacks(profile, *filter.folded_by);
    return {std::move(profile), idle_seconds};
}

bool is_of_ruby_alone(const Profile& profile) {
    return !profile.processes.empty() &&
           std::ranges::none_of(profile.processes, [](const Process& one) { return one.runtime.kind().is_jvm; });
}

std::string describe_files(const std::vector<std::string>& files) {
    return files.size() == 1 ? files[0] : fmt::format("{} (and {} more)", files.at(0), files.size() - 1);
}

std::vector<std::vector<size_t>> group_by_launch(const std::vector<std::string>& files) {
    std::vector<std::vector<size_t>> groups;
    std::map<uint64_t, size_t> group_of_series;
    for (size_t i = 0; i < files.size(); ++i) {
        // A pipe can be read only once.
        const bool may_belong =
            files.size() > 1 && files[i] != "-" && !std::filesystem::is_other(std::filesystem::status(files[i]));
        const uint64_t series = may_belong ? series_of(Input(files[i], largest_recording).bytes()) : 0;
        const size_t group =
            series != 0 ? group_of_series.try_emplace(series, groups.size()).first->second : groups.size();
        if (group == groups.size()) groups.emplace_back();
        groups[group].push_back(i);
    }
    return groups;
}

}  // namespace perfgap::profile
