#pragma once

#include <functional>
#include <memory>

#include "experiment/running/runner.h"
#include "experiment/running/service.h"

namespace perfgap::experiment {

// What surrounds an experiment or a launch: hooks, helpers and services, undone in the reverse order. If that happens
// because of an error, all of it is still undone, and further failures are only warned of.
class Fixture {
public:
    explicit Fixture(const Observer& observer) : observer_(observer) {}
    Fixture(const Fixture&) = delete;
    ~Fixture();

    // Daemons that the setup hook leaves live until after the teardown hook.
    void hooks(const std::string& prefix, const std::string& setup, const std::string& teardown,
               const Context& context);
    // The stop command runs in `plain`.
    Service& start(const std::string& role, const Program& program, const Context& context, const Context& plain);
    // Adds {NAME.port} to the context for each.
    void start_helpers(const Plan& plan, bool per_launch, Context& context);
    void defer(std::function<void()> undo) { undo_.push_back(std::move(undo)); }

    void check_alive() const;
    Metrics helpers_cpu() const;  // so far, by name
    void tear_down();

private:
    const Observer& observer_;
    std::vector<std::shared_ptr<Service>> services_;
    std::map<std::string, Service*> helpers_;
    std::vector<std::function<void()>> undo_;
};

// An experiment that is set up.
struct ExperimentSetup {
    ExperimentSetup(const Plan& the_plan, const Observer& the_observer);
    void tear_down() { fixture.tear_down(); }

    const Plan& plan;
    const Observer& observer;
    const Redactor redactor;
    const Machine machine;
    os::IdleSupervisors idle_supervisors;
    Context context;
    Fixture fixture;
    bool seeks_jmh = false;  // a launch in which it forks is to end with FoundJmh
};

// One launch that is set up: all that batch and server mode share.
struct LaunchSetup {
    LaunchSetup(ExperimentSetup& the_shared, const Task& the_task, os::Sampling sampling);

    // Throws if a helper or the server has ended, or the task's deadline has passed.
    void check_alive() const;
    // Of the helpers that work for this launch alone.
    Metrics helpers_cpu() const;
    // Adds the JVMs to the launch and returns their counters. Call it once they have ended.
    profile::Profile read_recording();
    // Of the methods that the task counts, for each operation.
    Metrics calls_in(const profile::Profile& recorded, profile::TimeRange range, double operations) const;
    // Adds what the peak was made of until that time, or for a launch that follows objects the live heap.
    void read_memory(const profile::Profile& recorded, int64_t until = profile::TimeRange().end);
    Launch finish();

    ExperimentSetup& shared;
    const Task task;
    const Program& variant;
    const std::string role;
    const double began;
    Launch launch;
    Context outer;  // for the load and hooks: it has the launch's ports, but not the variant's settings or the agent
    Context plain;  // the variant's, without the agent
    Context inner;  // the variant's, with the agent
    Fixture fixture;
    uintmax_t unwritten_bytes = 0;  // of the recording, until an agent adds to it
};

using LaunchSetups = std::vector<std::unique_ptr<LaunchSetup>>;

// "B", or "B (option set)".
std::string role_of(const Plan& plan, const Task& task);
std::string roles_of(const LaunchSetups& setups);
// Such as "profiling ", for a task that is not timed.
const char* activity_of(const Task& task);

}  // namespace perfgap::experiment
