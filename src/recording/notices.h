#pragma once

#include <string>

#include "recording/events.h"

// What an agent tells of its process. Recordings hold only the text, and readers know a notice by the words that are
// given here, so these words are part of the format.
namespace perfgap::recording {

struct Notice {
    enum class Code : uint8_t { other, not_offered, not_recorded, misses_parks };

    Code code = Code::other;
    uint32_t events = 0;  // those that it is about
    std::string text;
};

// No Ruby gives this event.
inline std::string not_offered(Event event) {
    return "it has no " + std::string(name_of(event)) + " samples: Ruby does not offer them";
}

inline constexpr std::string_view openj9_misses_parks =
    "on OpenJ9, lock misses the waits for the locks of java.util.concurrent";

// This one process cannot give these events.
inline std::string not_recorded(uint32_t events, std::string_view reason) {
    const char* verb = (events & (events - 1)) == 0 ? " is" : " are";
    return names_of(events, " and ").append(verb).append(" not recorded, because ").append(reason);
}

inline Notice notice_of(std::string_view text) {
    Notice notice{.text = std::string(text)};
    if (text == openj9_misses_parks) return {Notice::Code::misses_parks, 0, notice.text};
    for (size_t i = 0; i < event_kinds.size(); ++i) {
        const auto event = static_cast<Event>(i);
        if (text == not_offered(event)) return {Notice::Code::not_offered, bit_of(event), notice.text};
    }
    for (uint32_t events = 1; events < 1U << event_kinds.size(); ++events) {
        if (text.starts_with(not_recorded(events, ""))) return {Notice::Code::not_recorded, events, notice.text};
    }
    return notice;
}

}  // namespace perfgap::recording
