#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "recording/events.h"

// The format that docs/internals/recording-format.md describes. No number in this file may ever change its meaning.
namespace perfgap::recording {

static_assert(std::endian::native == std::endian::little, "headers are written as they lie in memory");

inline constexpr std::array<char, 8> file_magic{'P', 'E', 'R', 'F', 'G', 'A', 'P', '\x1a'};
inline constexpr uint32_t format_version = 2;
inline constexpr std::string_view jvm_agent_file = "libperfgap_jvm.so";
// One of these names the JVM agent.
inline constexpr std::array<const char*, 2> jvm_option_variables{"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"};

enum class Mode : uint8_t { off, paused, on, ended };

// Written by perfgap. It is also how the agents get their settings; they read `mode` again before each chunk.
struct FileHeader {
    std::array<char, 8> magic = file_magic;
    uint32_t version = format_version;
    uint32_t size = 32;  // where the first chunk starts
    uint64_t interval_ns = 0;
    Mode mode = Mode::off;
    uint8_t trade_cpus = 0;
    std::array<uint8_t, 6> reserved{};
};
static_assert(sizeof(FileHeader) == 32);

inline constexpr uint64_t default_alloc_interval = 512 << 10, max_alloc_interval = 1 << 30;

// Follows the FileHeader, if its size leaves room.
struct EventSettings {
    uint32_t events = bit_of(Event::cpu);
    uint32_t min_age = 1;                              // of the objects in snapshots
    uint64_t alloc_interval = default_alloc_interval;  // mean bytes between samples; 0 takes every object
    uint64_t duration_ns = 0;                          // after which an agent stops by itself; 0 for never
    uint32_t counters = 0;                             // so many SampledCounters follow the SeriesSettings
    uint32_t reserved = 0;

    bool has(Event event) const { return (events & bit_of(event)) != 0; }
    bool samples_cpu() const { return has(Event::cpu) || has(Event::wall); }
    bool samples_by_signal() const { return samples_cpu() || counters > 0; }
    bool has_more_than_cpu() const { return (events & ~bit_of(Event::cpu)) != 0; }
};
static_assert(sizeof(EventSettings) == 32);

inline constexpr uint32_t first_part = 1;

// Follows the EventSettings, if the size leaves room. A continuous recording is a series of parts, each of which is a
// whole recording. Agents append all of them to one spool, and perfgap deals the chunks out to files.
struct SeriesSettings {
    uint64_t id = 0;          // 0 if the recording is not continuous
    uint64_t part_ns = 0;     // how long a part lasts at most; 0 for no limit
    uint64_t size_limit = 0;  // an agent stops if the spool is longer; perfgap keeps raising it
    uint32_t part = 0;        // the one to write now
    uint32_t reserved = 0;

    bool operator==(const SeriesSettings&) const = default;
};
static_assert(sizeof(SeriesSettings) == 32);
inline constexpr size_t series_offset = sizeof(FileHeader) + sizeof(EventSettings);

// The bytes of a spool on which perfgap and the agents each hold a lock, so that each sees when the other has gone.
inline constexpr int collector_lock = 0, writers_lock = 1;

// A perf event to sample on. The numbers are those of perf_event_attr.
struct SampledCounter {
    uint32_t type = 0;
    uint8_t in_user = 1, in_kernel = 1;
    uint8_t needs_kernel = 0;  // if not, an agent that may not see the kernel does without
    uint8_t reserved = 0;
    uint64_t config = 0, config1 = 0, config2 = 0;
    uint64_t period = 0;          // events between samples; 0 for as many as come in the sampling interval
    std::array<char, 88> name{};  // ends with 0
};
static_assert(sizeof(SampledCounter) == 128);
inline constexpr size_t counters_offset = series_offset + sizeof(SeriesSettings), max_sampled_counters = 8;

// What an agent answers when it is loaded into a running JVM.
enum class AttachResult : int { started = 0, busy = 71, bad_file = 72, unsupported = 73 };

inline constexpr uint64_t min_interval_ns = 100'000, max_interval_ns = 60'000'000'000;

// These bytes cannot occur in UTF-8, which makes it quick to find the next chunk after a torn one.
inline constexpr std::array<char, 4> chunk_magic{'\xf7', 'P', 'G', '\xfc'};

struct ChunkHeader {
    std::array<char, 4> magic = chunk_magic;
    uint32_t header_crc = 0;  // of the fields below
    uint64_t process = 0;     // a key of its own, because process ids repeat
    uint32_t sequence = 0;    // counts the chunks of this process from 0
    uint32_t size = 0;        // of the records that follow
    uint32_t records_crc = 0;
    uint32_t part = 0;  // of a continuous recording; in each, ids and chunks are counted afresh
};
static_assert(sizeof(ChunkHeader) == 32);

// Each record but `strings` is a table of varints. Where rows get ids, the argument is the id of the first.
enum class Record : uint8_t {
    strings = 1,
    frames = 2,            // symbol, library, kind, tier, line
    nodes = 3,             // own id minus the caller's, frame; only in version 1
    threads = 4,           // tid, name, role, number of a virtual thread
    samples = 5,           // time (delta), thread, node, weight, count, address (delta); the argument names the event
    code = 6,              // time (delta), address (delta), size or 0 for code that went away, symbol, tier,
                           // block bytes before and after, compile id (0, or 1 + delta), signature, whether OSR
    properties = 7,        // name, value
    flags = 8,             // name, value
    counters = 9,          // name, value, decimal places; the argument is the time
    warnings = 10,         // text
    status = 11,           // samples lost so far, whether the process has ended
    snapshots = 12,        // time, least age, bytes of younger objects, when last examined, whether the program ended;
                           // the chunk's `live` picks and `held` belong to it
    picks = 13,            // time (delta), thread, node, type, amount, odds, age, stratum; the argument names the event
    retirements = 14,      // compile id minus the row before's; the argument is the time
    branches = 15,         // (first id minus the caller's) * 64 + nodes repeated; first id minus their last, or a frame
    counter_samples = 16,  // like `samples`, of a perf event; the weight is a number of events
    waits = 17,            // end (delta), length, thread, node, kind, type, odds, wake, whether unfinished
    wakes = 18,            // time (delta), key (delta), thread, node
    pauses = 19,           // end (delta), length, whether a collection, cause, thread, node
    starts = 20,           // time (delta), thread, wake
    run_queue = 21,        // end (delta), length, thread, nanoseconds
    memory = 22,           // time, then in KiB each MemoryPart, what a fork shares, and the live heap or 0
    held = 23,             // like `picks`, of memory outside the heap; the argument names the event
    deaths = 24,           // time of birth (delta), thread, node, type, amount, odds, event; the argument is the time
};
inline constexpr uint32_t max_repeat = 63;

// A pick that was taken with a chance of p has odds of (1 / p - 1) times this.
inline constexpr double odds_scale = 4096;

enum class FrameKind : uint8_t { java, interpreted, compiled, inlined, stub, native, kernel, ruby, ruby_vm };
enum class ThreadRole : uint8_t { application, gc, compiler, vm, profiler };
enum class WaitKind : uint8_t { io, sleep, queue, lock, vm_lock };

// The frame and the thread of the CPU time that no sample covers.
inline constexpr std::string_view unsampled = "[unsampled]";

// Frames of the kind `ruby_vm` that stand for work of the VM or the agent, and not for a method.
namespace ruby_frames {
inline constexpr std::string_view gc = "[GC]", compiler = "[JIT compiler]", profiler = "[perfgap]";
}  // namespace ruby_frames

// The class of a `live` sample that is no object, but a large block in which a Ruby object keeps its contents.
inline constexpr std::string_view ruby_contents = "[large contents]";

namespace property {
inline constexpr std::string_view pid = "pid", name = "name", runtime = "runtime", version = "version",
                                  collector = "collector", processors = "processors", events = "events",
                                  perf_events = "perf_events";
// These two have no value. They say that there would be such records if anything had waited or paused.
inline constexpr std::string_view waits = "waits", pauses = "pauses";
// This one has no value either. It says that the heap is collected to find its peak.
inline constexpr std::string_view seeks_peak = "seeks_peak";
// These two may be repeated, with one value each time.
inline constexpr std::string_view code_path = "code_path", uncaught = "uncaught";
}  // namespace property

}  // namespace perfgap::recording
