#include "experiment/running/setup.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "base/parallel.h"
#include "base/scratch_folder.h"
#include "base/units.h"
#include "os/machine.h"
#include "os/net.h"
#include "os/waiting.h"
#include "profile/load.h"
#include "profile/openj9.h"
#include "profile/views/live_heap.h"
#include "profile/views/memory_ledger.h"
#include "recording/format.h"

namespace perfgap::experiment {
namespace {

std::string port_for(const Program& program) {
    return std::to_string(program.port != 0 ? program.port : os::free_port());
}

// A server is timed in the launch that is profiled, unless its memory is asked about.
bool follows_objects(const Plan& plan, const Task& task) {
    if (!task.profiled || task.until_ready || !task.suspects.isolated.empty()) return false;
    return plan.is_about_memory() || (!plan.server() && plan.events == Plan::default_events);
}

}  // namespace

std::string role_of(const Plan& plan, const Task& task) {
    const std::string& option_set = plan.option_sets[task.option_set].name;
    const Program& variant = plan.variants[task.variant];
    return variant.name + (variant.revision.empty() ? "" : " at " + variant.revision) +
           (option_set.empty() ? "" : fmt::format(" ({})", option_set));
}

const char* activity_of(const Task& task) {
    if (task.until_ready) return "profiling the start of ";
    if (task.counts()) return "counting calls in ";
    return task.suspects.isolated.empty() ? "profiling " : "profiling suspects out of line in ";
}

Fixture::~Fixture() {
    while (!undo_.empty()) {
        try {
            tear_down();
        } catch (const std::exception& error) {
            observer_.warn(error.what());
        }
    }
}

void Fixture::tear_down() {
    services_.clear();
    helpers_.clear();
    while (!undo_.empty()) {
        const auto undo = std::move(undo_.back());
        undo_.pop_back();
        undo();
    }
}

void Fixture::hooks(const std::string& prefix, const std::string& setup, const std::string& teardown,
                    const Context& context) {
    const auto job = setup.empty() ? nullptr : std::make_shared<Job>(prefix + "setup hook", setup, context);
    // First, so that it also runs after a setup that got halfway. It holds the setup's processes until then.
    defer([prefix, teardown, context, job] {
        if (!teardown.empty()) Job(prefix + "teardown hook", teardown, context).run();
    });
    if (job) job->run();
}

Service& Fixture::start(const std::string& role, const Program& program, const Context& context, const Context& plain) {
    const auto service = std::make_shared<Service>(role, program, context);
    services_.push_back(service);
    defer([service, plain] { service->stop(plain); });
    return *service;
}

void Fixture::start_helpers(const Plan& plan, bool per_launch, Context& context) {
    for (const Program& helper : plan.helpers) {
        if (helper.per_launch != per_launch) continue;
        observer_.activity("starting " + helper.name);
        Context own = context;
        own.placeholders.erase("port");
        if (helper.port != 0 || takes_a_port(helper)) {
            context.placeholders[helper.name + ".port"] = own.placeholders["port"] = port_for(helper);
        }
        own = own.with(helper);
        Service& service = start("helper " + helper.name, helper, own, own);
        service.wait_until_ready();
        if (helper.stop.empty() || !service.job().members().empty()) helpers_[helper.name] = &service;
    }
    context.set(plan.env);  // again, now that more ports are known
}

void Fixture::check_alive() const {
    for (const auto& service : services_) service->check_alive();
}

Metrics Fixture::helpers_cpu() const {
    Metrics cpu;
    for (const auto& [name, helper] : helpers_) cpu[name] = helper->job().usage().cpu;
    return cpu;
}

ExperimentSetup::ExperimentSetup(const Plan& the_plan, const Observer& the_observer)
    : plan(the_plan),
      observer(the_observer),
      redactor(redactor_for(plan)),
      machine{os::cpu_model(), static_cast<int>(usable_cpus()), os::kernel_release()},
      context{.redactor = &redactor,
              .environment = os::inherited_environment(),
              .timeout = plan.timeout,
              .idle_supervisors = &idle_supervisors},
      fixture(observer) {
    if (!plan.plan_directory.empty()) {
        const auto scratch = std::make_shared<ScratchFolder>();
        fixture.defer([scratch] {});  // keeps it until all that starts later has ended
        context.environment["PERFGAP_SCRATCH"] = scratch->path();
        context.environment["PERFGAP_PLAN_DIR"] = plan.plan_directory;
    }
    context.set(plan.env);
    observer.activity("setting up");
    fixture.hooks("the ", plan.hooks.setup, plan.hooks.teardown, context);
    fixture.start_helpers(plan, false, context);
}

LaunchSetup::LaunchSetup(ExperimentSetup& the_shared, const Task& the_task, os::Sampling sampling)
    : shared(the_shared),
      task(the_task),
      variant(shared.plan.variants[task.variant]),
      role(role_of(shared.plan, task)),
      began(os::now()),
      launch{.variant = variant.name,
             .option_set = shared.plan.option_sets[task.option_set].name,
             .machine = shared.machine,
             .load_average = os::load_average(),
             .started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
      outer(shared.context),
      fixture(shared.observer) {
    const Plan& plan = shared.plan;
    if (plan.server()) outer.placeholders["port"] = port_for(variant);
    outer.set(plan.env);
    if (!plan.hooks.launch_setup.empty() || !plan.hooks.launch_teardown.empty()) {
        Context for_hooks = outer;
        for_hooks.environment["PERFGAP_VARIANT"] = launch.variant;
        for_hooks.environment["PERFGAP_OPTION_SET"] = launch.option_set;
        fixture.hooks("the launch_", plan.hooks.launch_setup, plan.hooks.launch_teardown, for_hooks);
    }
    fixture.start_helpers(plan, true, outer);
    inner = plain = outer.with(variant, plan.option_sets[task.option_set]);
    if (task.timed && plan.counters) inner.counters = *plan.counters;
    // An isolated method is often small, and so needs more samples.
    const double finer_interval = std::max(plan.interval / 4, recording::min_interval_ns / 1e9);
    os::inject_agent(
        {.recording = task.recording,
         .sampling = sampling,
         .interval_seconds = task.suspects.isolated.empty() ? plan.interval : finer_interval,
         .trade_cpus = plan.side_by_side,
         .events =
             follows_objects(plan, task) ? plan.events + (plan.is_about_memory() ? ",malloc" : ",live") : plan.events,
         .exceptions_as_made = true,
         .seek_peak = follows_objects(plan, task) && plan.is_about_memory() && !plan.server(),
         .suspects = task.suspects},
        inner.environment);
    unwritten_bytes = file_size(task.recording);
}

void LaunchSetup::check_alive() const {
    shared.fixture.check_alive();
    fixture.check_alive();
    if (os::now() > task.deadline) throw Error("the budget ran out while {} was running", role);
}

Metrics LaunchSetup::helpers_cpu() const {
    Metrics cpu = fixture.helpers_cpu();
    if (!shared.plan.side_by_side) cpu.merge(shared.fixture.helpers_cpu());
    return cpu;
}

Metrics LaunchSetup::calls_in(const profile::Profile& recorded, profile::TimeRange range, double operations) const {
    Metrics counted;
    const profile::Counters counters = profile::counters_within(recorded, range);
    for (const std::string& method : task.suspects.counted) {
        const auto calls = counters.find(std::string(recording::calls_prefix) + method);
        if (calls != counters.end() && !counters.contains(std::string(recording::uncounted_prefix) + method))
            counted[method] = calls->second / operations;
    }
    return counted;
}

profile::Profile LaunchSetup::read_recording() {
    os::check_room_for(task.recording);
    std::error_code reported_on_reading;
    const bool is_unwritten = file_size(task.recording, reported_on_reading) == unwritten_bytes;
    profile::Profile recorded = is_unwritten ? profile::Profile() : profile::load_processes(task.recording);
    for (const profile::Process& process : recorded.processes) {
        Jvm jvm{shared.redactor.output(process.name), process.runtime};
        for (auto& [name, value] : jvm.runtime.flags) {
            // Most are numbers and booleans, but some hold a command or a path.
            const bool is_plain = value == "true" || value == "false" || parse_number(value);
            if (!is_plain && !value.empty()) value = shared.redactor.output(value);
        }
        std::ranges::copy(process.code_paths, std::back_inserter(launch.used_paths));
        const auto same = [&jvm](const Jvm& other) { return other.name == jvm.name && other.runtime == jvm.runtime; };
        if (std::ranges::none_of(launch.jvms, same)) launch.jvms.push_back(std::move(jvm));
    }
    launch.shared_cache_filled = profile::shared_cache_filled(recorded);
    const auto is_of_build = [&](const std::string& path) { return path.starts_with(variant.checkout); };
    if (!variant.checkout.empty() && !launch.used_paths.empty() && std::ranges::none_of(launch.used_paths, is_of_build))
        launch.doubts.push_back(Doubt::build_unused);
    const bool options_by_variable = variant.command.find("{options}") == std::string::npos;
    const bool has_jvm = std::ranges::any_of(launch.jvms, [](const Jvm& jvm) { return jvm.runtime.kind().is_jvm; });
    if (!has_jvm && options_by_variable && !plain.placeholders.at("options").empty()) {
        launch.doubts.push_back(Doubt::options_unused);
        launch.notes.push_back(role + " has options but started no JVM to take them; put {options} in its command");
    }
    return recorded;
}

void LaunchSetup::read_memory(const profile::Profile& recorded, int64_t until) {
    if (follows_objects(shared.plan, task)) {
        std::optional<double> live = counted_live_heap(recorded);
        if (!live) live = sampled_live_heap(profile::load_profile(task.recording, profile::Lines::not_needed));
        if (live) launch.metrics["live_heap"] = *live;
    }
    const std::vector<profile::MemoryReading> ledger = memory_ledger(recorded, {.end = until});
    if (!task.timed || ledger.empty()) return;
    // The last reading knows most, and so is taken if it is as good as the peak.
    const profile::MemoryBytes &peak = profile::peak_of(ledger).bytes, &last = ledger.back().bytes;
    launch.peak_memory = last.total() > 0.99 * peak.total() ? last : peak;
}

Launch LaunchSetup::finish() {
    fixture.tear_down();
    launch.seconds = os::now() - began;
    return std::move(launch);
}

std::string roles_of(const LaunchSetups& setups) {
    std::vector<std::string> roles;
    for (const auto& setup : setups) roles.push_back(setup->role);
    return fmt::format("{}", fmt::join(roles, " and "));
}

}  // namespace perfgap::experiment
