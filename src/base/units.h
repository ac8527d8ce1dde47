#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace perfgap {

// A finite decimal number with nothing around it.
std::optional<double> parse_number(std::string_view text);

// The length of a unit of time as programs print it: "ms", "secs", "Minutes", or "us" with either Greek letter.
std::optional<double> seconds_in(std::string_view unit);

// These throw a UsageError that shows the accepted forms.
double parse_seconds(std::string_view text);   // "250ms", "1.5s", "10m", "1h30m"; a bare number is seconds
double parse_fraction(std::string_view text);  // "2%" and "2" are both 0.02
uint64_t parse_bytes(std::string_view text);   // "512k", "2MiB", "1g"; always powers of 1024
int parse_count(std::string_view text);        // a whole number, 0 or more

// For people: three or four significant digits, and a unit that suits the size.
std::string format_number(double value);                              // "0.0123", "12.3", "12,346"
std::string format_seconds(double value);                             // "19.2 us", "1.50 s", "3.5 h"
std::string format_bytes(double value);                               // "512 B", "1.50 MiB"
std::string format_percent(double fraction, bool with_sign = false);  // "4.1%", "+0.25%"

}  // namespace perfgap
