#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/unit.h"
#include "profile/profile.h"

// What was run and measured: the content of a run directory. Nothing here holds a secret.
namespace perfgap::experiment {

// Times are in seconds, sizes in bytes, throughput in operations a second.
using Metrics = std::map<std::string, double>;

struct Variant {
    std::string name;      // "A", "B", ... unless a plan names them; the first is the baseline
    std::string command;   // with secrets masked
    std::string revision;  // such as "main (1a2b3c4d)", if it was built from one
};

struct Machine {
    std::string cpu;  // the model name
    int cpus = 0;
    std::string kernel;

    bool operator==(const Machine&) const = default;
};

// Or a Ruby.
struct Jvm {
    std::string name;  // the main class or jar
    profile::Runtime runtime;
};

// One run of the load generator.
struct LoadPoint {
    double seconds = 0;  // from the server being ready to the end of this run
    double throughput = 0;
    bool measured = false;  // false during warm-up and profiling
};

// The part of a recording that explains a launch.
struct ProfiledPart {
    Path recording;
    profile::TimeRange range;
    double operations = 1;   // requests served in the range; 1 for a batch run
    double cpu_seconds = 0;  // of the whole process tree in the range
};

enum class Doubt {
    never_settled,
    warm_up_ran_out,  // the same, though the warm-up was left to perfgap
    load_generator_saturated,
    unequal_loads,
    some_errors,
    too_many_errors,
    reports_rate,
    options_unused,
    left_running,
    build_unused,
};

// One that the program scores itself. To all analyses it is an option set.
struct Benchmark {
    std::string source;  // the plan's option set whose launches run it
    Unit unit = Unit::number;
    bool higher_is_better = false;
    std::set<std::string> sides;  // the variants that have it
};

// One start of one variant. In batch mode it is either timed or profiled. A server is timed, then profiled.
struct Launch {
    int block = 0;
    std::string variant;
    std::string option_set;  // empty without option sets
    bool discarded = false;  // a first run, left out; it has the number of the block that follows
    Metrics metrics;         // never measured while sampling, except for `live_heap`
    std::optional<profile::MemoryBytes> peak_memory;  // of a launch that was timed
    std::optional<ProfiledPart> profiled;
    std::vector<LoadPoint> load;
    std::vector<Doubt> doubts;               // too_many_errors makes the launch invalid
    std::vector<std::string> notes;          // anything else that the reader should be warned of
    std::vector<std::string> failure_signs;  // though it exited with 0
    std::vector<Jvm> jvms;
    std::vector<std::string> used_paths;  // of code; these go into the experiment's CodeRecord, and are not stored here
    Metrics calls;                        // for a FollowUp, and not stored here
    double shared_cache_filled = 0;       // the share of what OpenJ9's shared class cache held that this launch added
    double cpus_used = 0, cpus_wanted = 0;  // on average, side by side; the second with threads that waited for one
    Machine machine;
    double load_average = 0;  // over the minute before it started
    std::string started;      // ISO 8601, UTC
    double seconds = 0;       // all the time it took

    // Until it is split into a launch for each.
    struct OfBenchmark {
        std::string name;
        Benchmark kind;
        Metrics metrics, calls;
        std::optional<ProfiledPart> profiled;
    };
    std::vector<OfBenchmark> benchmarks;

    bool was_timed() const { return metrics.size() > metrics.count("live_heap"); }
};

// Methods to follow up with one option set.
struct Suspects {
    std::vector<std::string> isolated;  // kept out of line in `profiles` launches of each variant
    std::vector<std::string> counted;   // in one more launch of each
    int profiles = 0;
    bool is_settled = false;  // more profiles would find nothing more; not stored

    // With no method to follow up, the profiles are of a server's start.
    bool are_of_start() const { return isolated.empty() && counted.empty() && profiles > 0; }
};

// One launch after the blocks. It is never timed.
struct FollowUp {
    std::string variant, option_set;
    std::vector<std::string> isolated;     // kept out of line; empty in a launch that counts
    std::optional<ProfiledPart> profiled;  // of a launch that isolates, or of a server until it was ready
    // Of a launch that counts: per run, or per request for a server. A method that could not be counted has no entry.
    std::map<std::string, double> calls;

    bool is_of_start() const { return profiled && isolated.empty(); }
};

struct Experiment {
    bool server = false;
    bool side_by_side = false;
    std::vector<Variant> variants;
    std::vector<std::string> option_sets{""};
    std::string primary_metric;
    std::vector<std::string> more_metrics;  // that count as primary too, but are explained only if it shows no gap
    bool metric_was_named = false;
    double margin = 0.01;
    double confidence = 0.95;
    bool stopped_by_precision = false;    // the number of blocks depended on their spread
    bool sequential = false;              // it depended on the gap
    int extensions = 0;                   // times that more blocks were added after a verdict could have been seen
    std::set<std::string> failed_sides;   // of launches whose blocks were lost
    std::vector<Launch> launches;         // of complete blocks only
    std::vector<std::string> shortfalls;  // why these runs are not all, or not of the present code; not stored
    std::vector<FollowUp> follow_ups;
    std::string code_comparison;                  // JSON: how the code of the sides differs
    std::map<std::string, Benchmark> benchmarks;  // by option set
    bool runs_jmh = false;

    bool is_per_operation() const { return server || !benchmarks.empty(); }
    const std::string& source_of(const std::string& option_set) const;
    void add_benchmark(const std::string& name, const Benchmark& kind, const std::string& side);
    // One, or several with commas between.
    void name_metrics(std::string_view list);
};

}  // namespace perfgap::experiment
