#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/redact.h"
#include "experiment/results/load_output.h"
#include "os/agent.h"
#include "os/counters/perf_events.h"

// What to run, as the user gave it. Unlike an Experiment, it may hold secrets.
namespace perfgap::experiment {

// With neither a URL nor a log pattern, a program is ready when its port is open.
struct Readiness {
    std::string url, log;
    std::string log_file;  // where to look for `log`, if not in the program's output
    std::optional<double> timeout;
};

// A variant or a helper.
struct Program {
    std::string name, command;
    std::string options;  // for its JVMs
    os::Environment env;
    std::string directory;
    std::vector<int> cpus;
    std::string stop;
    int port = 0;  // 0 for a free one at each start
    Readiness ready;
    // If `directory` lies in a build: its commit, its name for people, and its folder.
    std::string commit, revision, checkout;
    bool per_launch = false;  // a helper that is started afresh for each launch
};

struct OptionSet {
    std::string name, options;
    os::Environment env;
};

struct Phase {
    std::optional<int> clients;     // the load's own if empty
    std::optional<double> seconds;  // until the server has settled if empty
    int repeats = 1;
    bool measured = false;
};

struct Load {
    std::string command;
    std::vector<int> cpus;
    int clients = 16;
    double max_warmup = 180;
    LoadPatterns patterns;
    std::vector<Phase> phases{{}, {.seconds = 10, .measured = true}};
};

struct Hooks {
    std::string setup, teardown, launch_setup, launch_teardown;
};

// Whichever is reached first ends the experiment.
struct StoppingRule {
    std::optional<int> runs;
    std::optional<double> budget, precision;

    bool is_given() const { return runs || budget || precision; }
};

struct Plan {
    std::vector<Program> variants;
    std::vector<OptionSet> option_sets{{}};
    std::vector<Program> helpers;
    Load load;
    Hooks hooks;
    os::Environment env;
    std::string plan_directory;

    StoppingRule stopping;
    bool side_by_side = false;
    bool profile = true;
    bool follow_up = true;
    std::optional<int> profile_runs, discard;
    double interval = 0.001;
    std::optional<std::vector<os::PerfEvent>> counters;  // `complete` gives it its default
    static constexpr std::string_view default_events = "cpu,alloc,lock,wall,exception";
    std::string events{default_events};
    std::optional<double> timeout;
    std::optional<uint32_t> seed;
    std::optional<std::string> metric;  // or several, with commas between
    std::optional<double> margin;
    std::optional<double> tolerated;  // the loss that a gate lets pass
    std::string score_pattern;
    std::optional<bool> higher_is_better;  // of that score
    std::string only_benchmark;            // of JMH's
    std::string build;                     // that made the variants' revisions

    std::vector<std::string> metrics() const;
    bool judges(std::string_view name) const;
    bool server() const { return !load.command.empty() || judges("time_to_ready"); }
    bool is_about_memory() const { return judges("peak_rss") || judges("live_heap"); }
    // What a server holds may have been made at its start, so then it is sampled from there on, and not timed.
    bool profiles_what_it_times() const { return server() && !is_about_memory(); }
    // If the commands turn out to print any.
    bool goes_by_scores() const;
    bool needs_scores() const { return goes_by_scores() && metric; }
    // The servers get no load, so only follow-up launches have something to profile.
    bool only_starts() const { return server() && load.command.empty(); }
};

inline constexpr int most_runs = 10'000;

// Values that the command line and plan files share. These throw a UsageError.
int parse_runs(std::string_view text);
int parse_port(std::string_view text);
int parse_clients(std::string_view text);
double parse_duration(std::string_view text);  // above 0
double parse_interval(std::string_view text);
std::string parse_profiled_events(std::string_view text);  // always with cpu
double parse_precision(std::string_view text);
std::optional<double> parse_phase_length(std::string_view text);  // a duration or "auto"
std::vector<int> parse_cpus(std::string_view text);               // "0-3,8"
std::string parse_ready_url(const std::string& text);

// Whether {port} occurs in its command, options or environment.
bool takes_a_port(const Program& program);

// Names the variants that have no name, finds fixed ports, and throws a UsageError if the plan cannot work.
void complete(Plan& plan);

// Knows the secrets of the plan and of the environment.
Redactor redactor_for(const Plan& plan);

}  // namespace perfgap::experiment
