#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recording/format.h"
#include "recording/suspects.h"

namespace perfgap::sampler {

// The recording as an agent sees it. What fails says so on standard error. One that has ended does not
// open, without a word: a daemon's later children still inherit the agent.
class OutputFile {
public:
    static std::optional<OutputFile> open(const std::string& path);

    const recording::FileHeader& header() const { return header_; }
    const recording::EventSettings& settings() const { return settings_; }
    const std::vector<recording::SampledCounter>& counters() const { return counters_; }
    recording::Suspects read_suspects() const;
    // `ended` also if the `perfgap record` that started the program has gone.
    recording::Mode current_mode() const;
    // As it was on opening, and as it is now.
    const recording::SeriesSettings& series() const { return series_; }
    recording::SeriesSettings current_series() const;

    // One write, so that the chunks of different processes do not mix.
    bool append(std::string_view chunk) const;
    void close() const;

private:
    // A program may close descriptors that it does not know, and then get the same number for a file of its own.
    bool is_still_ours() const;
    // Whether `perfgap record` was there for this recording, and has been killed.
    bool recorder_has_gone() const;
    // Why nobody will take what is added to the spool of a continuous recording; null if all is well.
    const char* why_abandoned() const;

    std::string path_;
    int fd_ = -1;
    dev_t device_ = 0;
    ino_t inode_ = 0;
    recording::FileHeader header_;
    recording::EventSettings settings_;
    recording::SeriesSettings series_;
    std::vector<recording::SampledCounter> counters_;
};

}  // namespace perfgap::sampler
