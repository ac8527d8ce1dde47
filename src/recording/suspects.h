#pragma once

#include <string>
#include <string_view>
#include <vector>

// The methods that agents keep out of line or count. They fill the rest of a recording's header.
namespace perfgap::recording {

inline constexpr size_t most_isolated = 16, most_counted = 200, longest_suspect = 4096;
inline constexpr size_t most_suspect_bytes = (most_isolated + most_counted) * (longest_suspect + 2);

// With a method's name, these make the name of a counter. A process that has the second missed some of the calls.
inline constexpr std::string_view calls_prefix = "calls:", uncounted_prefix = "uncounted:";

struct Suspects {
    std::vector<std::string> isolated, counted;
};

// Each is a letter, its name and a zero. A name that cannot be written so is left out.
inline std::string encode(const Suspects& suspects) {
    std::string bytes;
    const auto add = [&](char letter, const std::vector<std::string>& names) {
        for (const std::string& name : names) {
            if (name.size() <= longest_suspect && name.find('\0') == std::string::npos) bytes += letter + name + '\0';
        }
    };
    add('i', suspects.isolated);
    add('c', suspects.counted);
    return bytes;
}

inline Suspects decode_suspects(std::string_view bytes) {
    Suspects suspects;
    for (size_t end = 0; (end = bytes.find('\0')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
        if (bytes[0] == 'i') suspects.isolated.emplace_back(bytes.substr(1, end - 1));
        if (bytes[0] == 'c' && suspects.counted.size() < most_counted)
            suspects.counted.emplace_back(bytes.substr(1, end - 1));
    }
    return suspects;
}

}  // namespace perfgap::recording
