#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace perfgap {

// Whether the bytes start like gzip or zstd.
bool is_compressed(std::string_view start);

// Decompresses gzip or zstd, of any number of members, and hands on the result in order, with how much of the input
// has been read. Returns false if the input ends early; all that could be read has then been handed on.
// Damaged input throws, and so does input that grows past `max_bytes`. `name` is for messages.
bool decompress(std::string_view input, const Path& name, uint64_t max_bytes,
                const std::function<void(std::string_view bytes, size_t input_read)>& consume);

// The start of the content, decompressed if need be, by which to tell its format. Empty if that is damaged.
std::string plain_start(std::string_view input);

std::string gzip(std::string_view bytes);

}  // namespace perfgap
