#pragma once

#include <cstdint>

// Bits of `EventSettings::events` that name no event, but change how one is recorded.
namespace perfgap::recording {

// Exceptions are sampled where they are made. Seeing throws takes a JVM out of compiled code.
inline constexpr uint32_t exceptions_as_made = 1U << 31;

// A JVM collects its whole heap for the last snapshot of `live` even if the program goes on.
inline constexpr uint32_t collect_at_end = 1U << 30;

// With `live`, the whole heap is collected again and again, to find the most that the program keeps alive.
inline constexpr uint32_t seek_peak = 1U << 29;

}  // namespace perfgap::recording
