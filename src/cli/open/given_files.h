#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace perfgap::cli {

// The files that `perfgap open` serves: those that it was given, and the recordings in its run directories.
class GivenFiles {
public:
    // Throws for a name that is neither a file nor a folder.
    explicit GivenFiles(const std::vector<std::string>& names);

    // Throws a serve::Refusal for any other name, and an Error if the file is no longer as it was.
    void check(const std::string& name) const;

private:
    // The device and inode, and for a file its size and time of change.
    using Identity = std::tuple<uint64_t, uint64_t, int64_t, int64_t, int64_t>;
    static Identity identity_of(const std::string& name);

    std::map<std::string, Identity> identities_;
};

}  // namespace perfgap::cli
