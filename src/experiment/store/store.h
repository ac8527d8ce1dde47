#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "experiment/store/manifest.h"

namespace perfgap::experiment {

// A run directory, open for writing. Launches count only once their block is committed; the others are deleted when
// the store is closed or, after a crash, when it is next opened.
class Store {
public:
    // Starts the experiment, or resumes it if the directory holds the same one. Runs of other code are set aside.
    // Without a directory, makes a new one in the user's state folder.
    Store(const Path& directory, Manifest fresh);
    Store(const Store&) = delete;
    ~Store();

    const Path& directory() const { return directory_; }
    const std::vector<std::string>& notices() const { return notices_; }  // of what was set aside or deleted
    // With the launches of the committed blocks. Changes to the rest are stored by the next save or commit.
    Manifest& manifest() { return manifest_; }

    // For the launch that will be added after `ahead` others.
    Path recording_path(size_t ahead) const;
    void add(Launch launch);
    void commit_block(double seconds, double next_block_seconds);
    void save();
    void save_code() const;

    // Follow-ups count only once they are saved, and until the next block is committed.
    Path follow_up_recording(size_t number) const;
    // With the suspects and the comparison of the code.
    void save_follow_ups() const;

private:
    void resume();
    void append_block(const BlockCounts& tally);
    void set_aside(const std::string& reason);
    void remove_uncommitted() const;
    void drop_follow_ups();

    Path directory_;
    Descriptor lock_, blocks_;
    size_t blocks_bytes_ = 0;  // of the committed ones
    std::string saved_text_;
    double saved_at_ = 0;
    Manifest manifest_;
    std::vector<Launch> uncommitted_;
    std::vector<std::string> notices_;
};

// Loads run directories of one experiment as if their blocks had been run one after another.
Experiment load_runs(const std::vector<Path>& directories, std::vector<std::string>& warnings);

// Adds each distinct note of the launches.
void add_notes(const Experiment& experiment, std::vector<std::string>& warnings);

}  // namespace perfgap::experiment
