#pragma once

#include <optional>

#include "base/destination.h"

namespace perfgap::cli {

// Where `record` writes. While an earlier recording has the name, the new one grows under another.
class RecordingOutput {
public:
    explicit RecordingOutput(const Path& name);
    RecordingOutput(const RecordingOutput&) = delete;
    // Removes a recording that was not put anywhere, if it is empty.
    ~RecordingOutput();

    const Path& name() const { return destination_.name(); }
    // The file to create for the agents.
    const Path& path() const { return path_; }
    bool is_empty() const;

    // Gives the recording its name, and returns that. One that is empty or comes from a failed run does not replace an
    // earlier one: it is dropped, or gets `.failed` behind the name.
    std::optional<Path> put_in_place(bool run_failed);

private:
    const Destination destination_;
    const Path path_;
    bool placed_ = false;
};

}  // namespace perfgap::cli
