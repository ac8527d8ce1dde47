#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace perfgap {

// The content of a file, a pipe or standard input ("-"), unpacked if need be. Text that starts with a byte-order mark
// becomes plain UTF-8. One of several files in an archive is named like `results.zip/a.json`.
class Input {
public:
    Input(const Path& path, uint64_t max_bytes);
    Input(std::string name, std::string_view content, uint64_t max_bytes);  // which must outlive this
    Input(const Input&) = delete;

    const std::string& name() const { return name_; }
    std::string_view bytes() const { return bytes_; }
    bool cut_short() const { return cut_short_; }  // the compressed stream ended early

    // Says that all before this part has been dealt with, so that a mapped file need not stay in memory.
    void done_before(std::string_view part) const;
    // The same for the part itself. Threads may call this at the same time.
    void done_with(std::string_view part) const;

private:
    void hold(std::string content);
    void decode(uint64_t max_bytes, std::string wanted = "");

    std::string name_;
    std::optional<MappedFile> mapped_;
    std::string copy_;
    std::string_view bytes_;
    bool cut_short_ = false;
    mutable size_t released_ = 0;
};

// Visits the file or, if it is an archive, each file in it.
void for_each_input(const Path& path, uint64_t max_bytes, const std::function<void(const Input&)>& visit);

// The same names, with those of its files in place of each archive that has several.
std::vector<std::string> with_archives_listed(const std::vector<std::string>& paths);

}  // namespace perfgap
