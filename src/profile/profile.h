#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.h"
#include "base/unit.h"
#include "recording/memory_parts.h"
#include "recording/notices.h"

// One model of samples, whatever file they came from. Times are nanoseconds on CLOCK_MONOTONIC.
namespace perfgap::profile {

enum class FrameId : uint32_t {};
enum class StackId : uint32_t { empty = 0 };
enum class ThreadId : uint32_t {};
enum class ProcessId : uint32_t {};

// `java` is a Java frame of which it is not known how it ran. `stub` is code that the VM generated for itself.
// `ruby` is a method written in Ruby, and `ruby_vm` one that is written in C or built in, or other work of Ruby's VM.
enum class FrameKind : uint8_t { java, interpreted, compiled, inlined, stub, native, kernel, ruby, ruby_vm };

constexpr bool is_java(FrameKind kind) { return kind <= FrameKind::inlined; }
constexpr bool is_ruby(FrameKind kind) { return kind >= FrameKind::ruby; }
// Written in the program's own language.
constexpr bool is_method(FrameKind kind) { return is_java(kind) || kind == FrameKind::ruby; }

struct Frame {
    NameId symbol{};   // `package.Class.method`, `Module::Class#method`, or a demangled function without its parameters
    NameId library{};  // the file name, for native frames and those written in Ruby
    FrameKind kind = FrameKind::java;
    uint8_t tier = 0;   // the compilation level of the code it ran in; 0 where interpreted or unknown
    uint32_t line = 0;  // 0 where unknown

    bool operator==(const Frame&) const = default;
};

// Stacks share their callers. A node's caller always has a lower id; node 0 is the empty stack.
struct StackNode {
    StackId caller{};
    FrameId frame{};
};

enum class ThreadRole : uint8_t { application, gc, compiler, vm, profiler };

struct Thread {
    ProcessId process{};
    int64_t tid = 0;
    NameId name{};
    ThreadRole role = ThreadRole::application;
    uint64_t virtual_id = 0;  // the runtime's number of a virtual thread or fiber, whose `tid` is 0
};

// Totals since the process started, by name: `cpu`, `compile_cpu` and `gc_time` in seconds, `allocated` in bytes,
// `compilations`, `collections` and `allocated_objects`. `profiler_cpu` is the part of `cpu` that went to the agent's
// thread and signal handler, and `elapsed` the seconds recorded. A counter that the runtime does not offer is absent.
// In a recording of a process that was already running, all count from the start of the recording.
// `run_queue` is the sum of Profile::run_queue, and `gc_pause_max` is no total but the longest pause so far.
using Counters = std::map<std::string, double>;

struct CounterReading {
    int64_t time = 0;
    Counters totals;
};

using recording::MemoryPart;
using MemoryBytes = recording::ByMemoryPart<double>;

// The resident size at one time, in parts that add up to it.
struct MemoryReading {
    int64_t time = 0;
    MemoryBytes bytes;
    double shared = 0;     // of a fork: how much of that other processes have too
    double live_heap = 0;  // of one process: what a collection that the agent asked for has just left, or 0
    size_t processes = 1;
};

struct Runtime {
    std::string name;                          // "OpenJDK 64-Bit Server VM"
    std::string version;                       // "17.0.15+6"
    std::string collector;                     // "G1"
    int processors = 0;                        // as the runtime sees them
    std::map<std::string, std::string> flags;  // effective values

    const recording::RuntimeKind& kind() const { return recording::runtime_named(name); }
    bool operator==(const Runtime&) const = default;
};

struct Process {
    int64_t pid = 0;
    std::string name;  // the main class or jar, without arguments
    Runtime runtime;
    std::vector<CounterReading> counters;  // in order of time
    std::vector<MemoryReading> memory;     // likewise; `memory_ledger` adds the processes up
    bool ended_cleanly = false;
    uint64_t lost_samples = 0;
    std::vector<std::string> code_paths;  // the files and folders that it took code from
    std::vector<std::string> uncaught;    // the classes of exceptions that ended its threads
    bool has_waits = false;               // Profile::waits has them, and its `wall` samples are made from those
    bool seeks_peak = false;              // the agent had its whole heap collected again and again
    bool has_pauses = false;              // Profile::pauses has them, if there were any
};

// One piece of generated code, for as long as it held its addresses.
struct CodeRange {
    ProcessId process{};
    NameId symbol{};
    uint64_t address = 0;
    uint32_t size = 0;
    uint8_t tier = 0;
    int64_t loaded = 0;
    int64_t unloaded = std::numeric_limits<int64_t>::max();
    // The rest is 0, empty or never where the source does not tell.
    int64_t retired = std::numeric_limits<int64_t>::max();  // when it was first seen to take no more calls
    uint64_t block_address = 0;  // all that it takes of the code cache, with its header and tables
    uint32_t block_size = 0;
    uint32_t compile_id = 0;
    NameId signature{};  // the method's descriptor, which tells overloads apart
    bool osr = false;    // compiled to be entered from a running loop
};

namespace events {
inline constexpr std::string_view cpu = "cpu", wall = "wall", alloc = "alloc", live = "live", lock = "lock",
                                  exception = "exception", malloc = "malloc";
inline constexpr std::string_view park = "park", wait = "wait", sleep = "sleep", io = "io";  // JFR's other waits
}  // namespace events

// `queue` is a wait for another thread: a park, Object.wait, a join, a latch, a future, a pool or a condition.
// `vm_lock` is one for Ruby's global lock.
enum class WaitKind : uint8_t { io, sleep, queue, lock, vm_lock };

// The events that have a sample for each wait.
inline constexpr std::array<std::pair<std::string_view, WaitKind>, 5> events_of_waits{{
    {events::lock, WaitKind::lock},
    {events::park, WaitKind::queue},
    {events::wait, WaitKind::queue},
    {events::sleep, WaitKind::sleep},
    {events::io, WaitKind::io},
}};

constexpr bool weighs(std::string_view event, recording::Weight weight) {
    return recording::kind_of(event) != nullptr && recording::kind_of(event)->weight == weight;
}

constexpr bool weighs_bytes(std::string_view event) { return weighs(event, recording::Weight::bytes); }
constexpr bool has_class(std::string_view event) {
    return recording::kind_of(event) != nullptr && recording::kind_of(event)->has_class();
}
constexpr bool is_span(std::string_view event) {
    const recording::EventKind* kind = recording::kind_of(event);
    if (kind != nullptr) return kind->extent == recording::Extent::span;
    return std::ranges::any_of(events_of_waits, [&](const auto& of_waits) { return of_waits.first == event; });
}

// What a sample stands for depends on its event:
//
//   event      weight                            objects       type
//   cpu        seconds of the program's own CPU  -             -
//   wall       seconds of the thread's life      waits, or 0   that of a wait
//   alloc      bytes allocated                   objects       the objects' class
//   live       bytes still on the heap           objects       the objects' class
//   lock       seconds spent waiting             waits         the lock's class
//   exception  exceptions thrown                 the same      the exception's class
//
// `weight` and `objects` are estimates, already divided by the chance of being sampled, so views only add them up.
struct Sample {
    int64_t time = 0;  // for `live`, of the allocation; for a span, of its end
    double weight = 0;
    uint32_t count = 1;  // how many samples or sampling periods it stands for
    ThreadId thread{};
    StackId stack{};
    NameId module{};       // where the time went: one of `modules`, or a library's name
    uint64_t address = 0;  // of the instruction, if it was in generated code
    NameId type{};         // as in source, such as `byte[]` or `java.util.HashMap$Node`; empty if unknown
    uint32_t age = 0;      // for `live`, the collections that could have freed the object and did not; 0 if unknown
    double objects = 0;    // 0 if unknown
    // The chance that it was taken. Its `count` samples add (1 - chance) * weight^2 / count to the variance of a sum of
    // bytes, and likewise for objects. So 1 means exact, and 0, for a source that does not tell, is the cautious case.
    double chance = 0;
    // It is `count` separate samples that the source added up, rather than one that came late.
    bool merged = false;
    // Multiplies its part of a variance, where samples were not taken independently of each other.
    float clustering = 1;

    double squared_weight() const { return clustering * weight * weight / (merged ? count : 1); }
};

// The sampled objects that one process held at one time.
struct LiveSnapshot {
    ProcessId process{};
    int64_t time = 0;
    uint32_t min_age = 0;  // younger objects were left out
    std::vector<Sample> samples;
    double younger_bytes = 0;  // of those left out, living or dead
    // When the last collection of the whole heap began, or 0. Only what is older is known to have been alive.
    int64_t examined = 0;
    bool at_exit = false;  // the program was about to end
    // The events that come with `live`. Their samples' times are those of their making.
    std::map<recording::Event, std::vector<Sample>> outside_heap;
};

// A sample of the objects that were followed for `live`, or an event that comes with it, and were found to be gone.
struct Death {
    Sample sample;
    int64_t found = 0;
    recording::Event event = recording::Event::live;
};

// A stretch of time in which one of the program's threads did not run.
struct Wait {
    int64_t begin = 0, end = 0;
    double odds_weight = 1;  // 1 / the chance that it was taken
    ThreadId thread{};
    StackId stack{};
    WaitKind kind = WaitKind::io;
    NameId type{};  // the class of the lock or blocker, if any
    // The thread that ended it, and its stack then. None after a timeout, or where that is unknown.
    std::optional<ThreadId> waker;
    StackId waker_stack{};
    int64_t woken = 0;        // when the waker did so, or else `end`; from then on the thread lacked only a CPU
    bool unfinished = false;  // it was still going on when last seen

    double seconds() const { return static_cast<double>(end - begin) / 1e9 * odds_weight; }
};

// All of a process's threads stood still, for the collector or for another safepoint.
struct Pause {
    ProcessId process{};
    int64_t begin = 0, end = 0;
    bool is_collection = false;
    NameId cause{};
    std::optional<ThreadId> thread;  // that asked for it, where that is known
    StackId stack{};

    double seconds() const { return static_cast<double>(end - begin) / 1e9; }
};

struct ThreadStart {
    int64_t time = 0;
    ThreadId thread{};
    std::optional<ThreadId> starter;
    StackId starter_stack{};
};

// For so many seconds between `begin` and `end`, the thread could have run and had no CPU. That includes the time from
// `woken` to `end` of its waits.
struct RunQueueTime {
    int64_t begin = 0, end = 0;
    ThreadId thread{};
    double seconds = 0;
};

inline constexpr std::string_view longest_pause_counter = "gc_pause_max";

namespace modules {
inline constexpr std::string_view compiled = "compiled code", interpreter = "interpreter", stubs = "VM stubs",
                                  gc = "GC", compiler = "JIT compiler", kernel = "kernel", profiler = "profiler",
                                  unknown = "unknown", ruby = "Ruby code", ruby_jit = "YJIT code", ruby_vm = "Ruby VM";
}  // namespace modules

constexpr std::string_view module_of_ruby(const Frame& frame) {
    if (frame.tier > 0) return modules::ruby_jit;
    return frame.kind == FrameKind::ruby ? modules::ruby : modules::ruby_vm;
}

struct TimeRange {
    int64_t begin = std::numeric_limits<int64_t>::min();
    int64_t end = std::numeric_limits<int64_t>::max();

    bool contains(int64_t time) const { return time >= begin && time < end; }
};

// The part of a span's sample that lies in the range. If it stands for several spans, each of them is cut alike. One
// that stands for none, as a `wall` sample of a running thread does, is of a moment.
inline std::optional<Sample> part_within(Sample span, TimeRange range) {
    const double length = 1e9 * span.weight / std::max(span.objects, 1.0);
    if (span.objects == 0 || !(length >= 1)) return range.contains(span.time) ? std::optional(span) : std::nullopt;
    const auto after_end = [&](int64_t time) { return static_cast<double>(time) - static_cast<double>(span.time); };
    const double inside = std::min(0.0, after_end(range.end)) - std::max(-length, after_end(range.begin));
    if (inside <= 0) return std::nullopt;
    span.weight *= inside / length;
    span.time = std::min(span.time, range.end);
    return span;
}

struct Profile {
    Names names;
    std::vector<Frame> frames;
    std::vector<StackNode> stacks{StackNode{}};
    std::vector<Thread> threads;
    std::vector<Process> processes;
    std::vector<CodeRange> code;
    std::map<std::string, std::vector<Sample>, std::less<>> samples;  // by event, such as "cpu"
    // Those of each process are in order of time, and samples["live"] repeats the last of each. A source that has only
    // one picture of the heap fills samples["live"] alone.
    std::vector<LiveSnapshot> snapshots;
    std::vector<Death> deaths;
    std::vector<Wait> waits;    // in order of their ends; those of one thread do not overlap
    std::vector<Pause> pauses;  // likewise; read even where samples are not, but then without threads and stacks
    std::vector<ThreadStart> thread_starts;
    std::vector<RunQueueTime> run_queue;
    std::vector<std::string> warnings;                 // whatever was lost, cut short or not permitted
    std::map<std::string, recording::Notice> notices;  // by warning, for those that are about one process

    // For other tools' files.
    std::map<std::string, Unit, std::less<>> units;  // by event, where it is not as the table above says
    std::string main_event;                          // what the file was recorded for, if not `cpu`
    // The modules whose list of symbols was cut off, each with the most weight that a symbol left out can have.
    // What the list leaves of the module is a sample of the symbol `unlisted`.
    std::map<NameId, double> cut_lists;
    std::optional<TimeRange> span;  // from the recording's start to its end, where the file states them
    std::optional<int64_t> epoch;   // added to a time, gives nanoseconds since 1970

    const StackNode& node(StackId id) const { return stacks[index_of(id)]; }
    const Frame& frame(FrameId id) const { return frames[index_of(id)]; }
    const Thread& thread(ThreadId id) const { return threads[index_of(id)]; }
};

inline constexpr std::string_view unlisted = "[unlisted]";

inline Unit unit_of(const Profile& profile, std::string_view event) {
    if (const auto stated = profile.units.find(event); stated != profile.units.end()) return stated->second;
    return weighs_bytes(event) ? Unit::bytes : (weighs(event, recording::Weight::count) ? Unit::number : Unit::seconds);
}

}  // namespace perfgap::profile
