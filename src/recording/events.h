#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "recording/runtimes.h"

// One description of each event that the agents record. A new event is its source in an agent and a row here.
namespace perfgap::recording {

// Recordings hold these numbers.
enum class Event : uint8_t { cpu, alloc, live, lock, wall, exception, direct, threads, classes, malloc, unfreed };

enum class Weight : uint8_t { time, bytes, count };

// What makes the agent take a sample, and so which option gives more of them.
enum class Trigger : uint8_t { timer, allocation, survival, occurrence };

// Whether a sample is of one moment, or of a stretch of time that ends at the sample's time.
enum class Extent : uint8_t { instant, span };

inline constexpr uint32_t all_runtimes = (1U << runtime_kinds.size()) - 1;
inline constexpr uint32_t jvms = bit_of(RuntimeId::hotspot) | bit_of(RuntimeId::openj9);
inline constexpr uint32_t hotspot_only = bit_of(RuntimeId::hotspot);

struct EventKind {
    std::string_view name;
    Weight weight;
    Trigger trigger;
    Extent extent;
    uint32_t runtimes;              // that give it
    std::string_view title;         // of a column of weights
    std::string_view after_amount;  // as in "3 s of CPU"
    bool is_compared = false;       // `compare` can record it

    // Each sample is of an object, a lock or an exception of some class.
    constexpr bool has_class() const { return trigger != Trigger::timer; }
    // Memory outside the heap, which lies in the snapshots of `live` and has no bit of its own in a header.
    constexpr bool is_held() const { return trigger == Trigger::survival && name != "live"; }
};

// In the order of Event.
inline constexpr auto event_kinds = std::to_array<EventKind>({
    {"cpu", Weight::time, Trigger::timer, Extent::instant, all_runtimes, "CPU", "of CPU", true},
    {"alloc", Weight::bytes, Trigger::allocation, Extent::instant, all_runtimes, "Bytes", "allocated", true},
    {"live", Weight::bytes, Trigger::survival, Extent::instant, all_runtimes, "Bytes", "live"},
    {"lock", Weight::time, Trigger::occurrence, Extent::span, jvms, "Time", "of lock time", true},
    {"wall", Weight::time, Trigger::timer, Extent::span, all_runtimes, "Time", "of wall time", true},
    {"exception", Weight::count, Trigger::occurrence, Extent::instant, jvms, "Thrown", "thrown", true},
    {"direct", Weight::bytes, Trigger::survival, Extent::instant, hotspot_only, "Bytes", "of direct buffers"},
    {"threads", Weight::bytes, Trigger::survival, Extent::instant, hotspot_only, "Bytes", "of thread stacks"},
    {"classes", Weight::bytes, Trigger::survival, Extent::instant, hotspot_only, "Bytes", "of classes"},
    {"malloc", Weight::bytes, Trigger::allocation, Extent::instant, all_runtimes, "Bytes", "allocated natively"},
    {"unfreed", Weight::bytes, Trigger::survival, Extent::instant, all_runtimes, "Bytes", "never freed"},
});

constexpr std::string_view name_of(Event event) { return event_kinds[static_cast<size_t>(event)].name; }
constexpr uint32_t bit_of(Event event) { return 1U << static_cast<unsigned>(event); }

// What a sample of that event becomes while its memory stays.
constexpr Event held_as(Event event) {
    if (event == Event::malloc) return Event::unfreed;
    return event == Event::alloc ? Event::live : event;
}

// Those that a header must have for the event. Only a collection tells a native leak from the blocks of dead objects.
constexpr uint32_t bits_to_record(Event event) {
    if (held_as(event) == Event::unfreed) return bit_of(Event::malloc) | bit_of(Event::live);
    return bit_of(event_kinds[static_cast<size_t>(event)].is_held() ? Event::live : event);
}

constexpr uint32_t events_given_by(RuntimeId runtime) {
    uint32_t events = 0;
    for (size_t i = 0; i < event_kinds.size(); ++i) {
        if ((event_kinds[i].runtimes & bit_of(runtime)) != 0) events |= 1U << i;
    }
    return events;
}

inline std::string names_of(uint32_t events, std::string_view separator) {
    std::string names;
    for (size_t i = 0; i < event_kinds.size(); ++i) {
        if ((events >> i & 1) != 0) names.append(names.empty() ? "" : separator).append(event_kinds[i].name);
    }
    return names;
}

// Null for perf events and those of other tools.
constexpr const EventKind* kind_of(std::string_view name) {
    for (const EventKind& kind : event_kinds) {
        if (kind.name == name) return &kind;
    }
    return nullptr;
}

constexpr Event event_of(const EventKind& kind) { return static_cast<Event>(&kind - event_kinds.data()); }

}  // namespace perfgap::recording
