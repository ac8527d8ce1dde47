#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perfgap {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);  // ASCII only
std::vector<std::string_view> split(std::string_view text, char separator);

// Lines without their endings, which may be LF, CRLF or CR.
std::vector<std::string_view> split_lines(std::string_view text);

// Text that is safe on a terminal: control characters, bidirectional overrides and broken UTF-8 become escapes.
// Line feeds are kept only on request.
std::string printable(std::string_view text, bool keep_line_feeds = false);

}  // namespace perfgap
