#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// One description of each event that the agents record. A new event is its source in an agent and a row here.
namespace perfgap::recording {

// Recordings hold these numbers.
enum class Event : uint8_t { cpu, alloc, live, lock, wall, exception };

enum class Weight : uint8_t { time, bytes, count };

// What makes the agent take a sample, and so which option gives more of them.
enum class Trigger : uint8_t { timer, allocation, survival, occurrence };

struct EventKind {
    std::string_view name;
    Weight weight;
    Trigger trigger;
    std::string_view title;         // of a column of weights
    std::string_view after_amount;  // as in "3 s of CPU"
    bool is_compared = false;       // `compare` can record it

    // Each sample is of an object, a lock or an exception of some class.
    constexpr bool has_class() const { return trigger != Trigger::timer; }
};

// In the order of Event.
inline constexpr auto event_kinds = std::to_array<EventKind>({
    {"cpu", Weight::time, Trigger::timer, "CPU", "of CPU", true},
    {"alloc", Weight::bytes, Trigger::allocation, "Bytes", "allocated", true},
    {"live", Weight::bytes, Trigger::survival, "Bytes", "live"},
    {"lock", Weight::time, Trigger::occurrence, "Time", "of lock time", true},
    {"wall", Weight::time, Trigger::timer, "Time", "of wall time"},
    {"exception", Weight::count, Trigger::occurrence, "Thrown", "thrown", true},
});

constexpr std::string_view name_of(Event event) { return event_kinds[static_cast<size_t>(event)].name; }
constexpr uint32_t bit_of(Event event) { return 1U << static_cast<unsigned>(event); }

// Null for perf events and those of other tools.
constexpr const EventKind* kind_of(std::string_view name) {
    for (const EventKind& kind : event_kinds) {
        if (kind.name == name) return &kind;
    }
    return nullptr;
}

}  // namespace perfgap::recording
