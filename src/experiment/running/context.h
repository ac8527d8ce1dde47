#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "experiment/plan.h"
#include "os/counters/counters.h"
#include "os/processes/process_tree.h"

namespace perfgap::experiment {

// Where and with what a plan's commands run. Each helper and launch refines a copy.
struct Context {
    const Redactor* redactor = nullptr;
    std::map<std::string, std::string> placeholders;
    os::Environment environment;
    std::string directory;
    std::vector<int> cpus;
    os::Shell shell = os::Shell::plain;
    std::optional<double> timeout;
    std::vector<os::PerfEvent> counters;
    os::IdleSupervisors* idle_supervisors = nullptr;

    // Fills in the placeholders. Other braces, and the shell's ${name}, stay.
    std::string expand(const std::string& text) const;
    void set(const os::Environment& variables);
    Context with(const Program& program, const OptionSet& option_set = {}) const;
};

struct JobFailure : Error {
    using Error::Error;
    std::string role;
};

// One of the plan's commands, running or run. Its failures name it and show the end of its output, masked.
class Job : public os::ProcessTree {
public:
    // `role` begins a sentence, as in "the setup hook". The job is ready to be started.
    Job(std::string role, const std::string& command, const Context& context);

    JobFailure failure(std::string_view what_happened) const;
    // Throws if the command has exited with anything but 0.
    void check_exit() const;
    // Throws once the job has taken too long. `expected_seconds` are allowed on top of the time-out.
    void check_time(double expected_seconds = 0);
    // For how long the whole tree has used next to no CPU.
    double idle_seconds();
    // Of the context's `counters`, so far.
    std::vector<os::EventCount> counts() const { return counters_.read(); }
    void start();
    void start_and_linger();
    double started() const { return started_; }
    // Starts the job and waits for its command, but not for the daemons that it leaves.
    void run();

private:
    std::string role_, command_;
    const Redactor* redactor_;
    std::optional<double> timeout_;
    os::EventCounters counters_;
    double started_ = 0, last_busy_ = 0, last_look_ = 0, cpu_at_last_look_ = 0;
};

}  // namespace perfgap::experiment
