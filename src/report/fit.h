#pragma once

#include <string>
#include <string_view>
#include <vector>

// Fits text to a terminal. The text must have been through printable(), and widths are in columns.
namespace perfgap::report {

size_t display_width(std::string_view text);

// Abbreviates packages from the left, as in `j.u.concurrent.Future.get`, and then cuts out the middle.
std::string shorten(std::string_view text, size_t width);

// Breaks at spaces only, so that names and paths can still be copied. A width of 0 gives one line.
std::vector<std::string_view> wrap(std::string_view text, size_t width);

}  // namespace perfgap::report
