#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <string>

// Field numbers in pprof's profile.proto, and what perfgap adds to it.
namespace perfgap::profile::pprof {

namespace in_profile {
inline constexpr uint32_t sample_type = 1, sample = 2, mapping = 3, location = 4, function = 5, string = 6,
                          drop_frames = 7, keep_frames = 8, time = 9, duration = 10, period_type = 11, period = 12,
                          comment = 13, default_sample_type = 14;
}
namespace in_value_type {
inline constexpr uint32_t type = 1, unit = 2;
}
namespace in_sample {
inline constexpr uint32_t location = 1, value = 2, label = 3;
}
namespace in_label {
inline constexpr uint32_t key = 1, text = 2;
}
namespace in_mapping {
inline constexpr uint32_t id = 1, file = 5, has_functions = 7;
}
namespace in_location {
inline constexpr uint32_t id = 1, mapping = 2, line = 4;
}
namespace in_line {
inline constexpr uint32_t function = 1, number = 2;
}
namespace in_function {
inline constexpr uint32_t id = 1, name = 2, system_name = 3, file = 4;
}

// Methods have no library, so their mapping says what they are. Ruby's have the name of their module in brackets.
inline constexpr std::string_view java_mapping = "[Java code]", stub_mapping = "[VM stubs]";

// Pyroscope refuses a hyphen in a sample type, and a colon breaks its queries. A comment keeps the event's own name.
inline constexpr std::string_view event_comment = "event: ";
inline std::string sample_type_of(std::string event) {
    std::ranges::replace_if(event, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return event;
}

}  // namespace perfgap::profile::pprof
