#include "profile/series.h"

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "base/input.h"
#include "profile/formats/chunks.h"
#include "profile/formats/recording.h"
#include "profile/load.h"

namespace perfgap::profile {
namespace {

constexpr uint64_t largest_recording = uint64_t{16} << 30;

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
