#include "cli/recording_output.h"

#include <unistd.h>

#include "base/error.h"
#include "cli/output.h"
#include "os/recording_file.h"
#include "profile/formats/recording.h"

namespace perfgap::cli {
namespace {

Destination recording_destination(const Path& name) { return {name, {"a recording", profile::is_recording}}; }

}  // namespace

RecordingOutput::RecordingOutput(const Path& name)
    : destination_(recording_destination(name)),
      path_(exists(destination_.file()) ? draft_beside(destination_.file()) : destination_.file()) {}

RecordingOutput::~RecordingOutput() {
    if (!placed_ && is_empty()) unlink(path_.c_str());
}

bool RecordingOutput::is_empty() const { return !os::holds_chunks(path_); }

std::optional<Path> RecordingOutput::put_in_place(bool run_failed) {
    if (path_ == destination_.file()) {
        placed_ = true;
        return name();
    }
    const bool keeps_earlier = (run_failed || is_empty()) && os::holds_chunks(destination_.file());
    if (keeps_earlier && is_empty()) return std::nullopt;
    Path place = name().string() + (keeps_earlier ? ".failed" : "");
    try {
        recording_destination(place).replace_with(path_);
    } catch (const Error& error) {
        throw Error("{}. The new recording is {}", error.what(), path_.string());
    }
    if (keeps_earlier) {
        warn(fmt::format("the run failed, so {} is still the earlier recording, and the new one is {}", name().string(),
                         place.string()));
    }
    return place;
}

}  // namespace perfgap::cli
