#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace perfgap {

// Whether the bytes start like gzip, zstd, xz, bzip2, zip or tar.
bool is_compressed(std::string_view start);

struct Unpacker {
    // Called for each file, with its name in the archive and its first bytes; says whether to unpack it. A single
    // compressed file has no name.
    std::function<bool(const std::string& name, std::string_view start)> wants;
    // Gets the files' bytes in order, with how much of the input has been read.
    std::function<void(std::string_view bytes, size_t input_read)> consume;
};

// Returns false if the input ends early; all that could be read has then been handed on. Damaged input throws, and so
// does input that grows past `max_bytes`. `name` is for messages.
bool unpack(std::string_view input, const Path& name, uint64_t max_bytes, const Unpacker& unpacker);

// Whether it is a zip or tar file, which may hold several.
bool may_hold_several(std::string_view input);

// The start of the content, without gzip or zstd around it, by which to tell its format. Empty if that is damaged.
std::string plain_start(std::string_view input);

std::string gzip(std::string_view bytes);

}  // namespace perfgap
