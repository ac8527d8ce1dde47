#pragma once

#include <optional>
#include <string>

#include "base/file.h"

namespace perfgap::test {

Path source_dir();
Path build_dir();

// The folder of files written by other tools, if PERFGAP_CORPUS names one.
std::optional<Path> corpus_dir();

// A new folder that is removed with all its content.
class TempDir {
public:
    TempDir();
    TempDir(const TempDir&) = delete;
    ~TempDir();

    const Path& path() const { return path_; }
    std::string operator/(const std::string& name) const { return path_ / name; }

    // Returns the path of the new file.
    std::string write(const std::string& name, std::string_view content) const;

private:
    Path path_;
};

}  // namespace perfgap::test
