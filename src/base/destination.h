#pragma once

#include <functional>

#include "base/file.h"

namespace perfgap {

struct OutputKind {
    std::string_view name;  // as in "which is not a recording"
    std::function<bool(std::string_view content)> recognises;
};

// A name that the user gave for an output. Every output goes through one, so that it replaces only an earlier output of
// its kind, and only once it is complete. Links are followed. Pipes, devices and "-" are written to as they are.
class Destination {
public:
    // Throws if the output must not or cannot be written there, so make it before the work.
    Destination(Path name, OutputKind kind);

    const Path& name() const { return name_; }
    // The regular file behind the name, which need not exist yet. Throws if the name stands for a pipe or a device.
    const Path& file() const;

    void write(std::string_view bytes, Readers readers = Readers::as_usual) const;
    // For content that is too large for that: a complete file, made under the name `draft_beside(file())`.
    void replace_with(const Path& draft) const;

private:
    void check_content() const;

    Path name_;
    OutputKind kind_;
    Path file_;        // empty for a stream
    int stream_ = -1;  // if the name stands for a descriptor of this process
};

}  // namespace perfgap
