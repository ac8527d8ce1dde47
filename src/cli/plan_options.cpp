#include "cli/plan_options.h"

#include <cstdio>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/plan_file.h"
#include "experiment/running/counted_events.h"
#include "os/waiting.h"

namespace perfgap::cli {
namespace {

using experiment::Phase;
using experiment::Plan;
using experiment::Program;

// Declares options that change the plan, once that is known.
struct Overrides {
    Command& command;
    PlanOptions& options;
    bool for_servers = false;

    template <typename Parse, typename Assign>
    void add(const std::string& name, const char* value_name, const char* help, Parse parse, Assign assign) {
        command.option(name, value_name, help,
                       [&all = options, server = for_servers, name, parse, assign](const auto& text) {
                           all.overrides.push_back([assign, value = parse(text)](Plan& plan) { assign(plan, value); });
                           if (server) all.server_option = name;
                       });
    }

    template <typename Parse, typename Field>
    void set(const std::string& name, const char* value_name, const char* help, Parse parse, Field field) {
        add(name, value_name, help, parse, [field](Plan& plan, const auto& value) {
            if constexpr (std::is_invocable_v<Field, Plan&>) {
                std::invoke(field, plan) = value;
            } else if constexpr (std::is_invocable_v<Field, experiment::Load&>) {
                std::invoke(field, plan.load) = value;
            } else if constexpr (std::is_invocable_v<Field, experiment::LoadPatterns&>) {
                std::invoke(field, plan.load.patterns) = value;
            } else if constexpr (std::is_invocable_v<Field, experiment::Hooks&>) {
                std::invoke(field, plan.hooks) = value;
            } else if constexpr (std::is_invocable_v<Field, experiment::Readiness&>) {
                for (Program& variant : plan.variants) std::invoke(field, variant.ready) = value;
            } else {
                for (Program& variant : plan.variants) std::invoke(field, variant) = value;
            }
        });
    }
};

std::string as_text(const std::string& text) { return text; }
std::string number_pattern(const std::string& text) { return experiment::checked_pattern(text, 1); }

void set_warmup(Plan& plan, std::optional<double> seconds) {
    std::erase_if(plan.load.phases, [](const Phase& phase) { return !phase.measured; });
    plan.load.phases.insert(plan.load.phases.begin(),
                            {.clients = plan.load.phases.front().clients, .seconds = seconds});
}

void set_duration(Plan& plan, double seconds) {
    for (Phase& phase : plan.load.phases) {
        if (phase.measured) phase.seconds = seconds;
    }
}

void set_clients(Plan& plan, int clients) {
    plan.load.clients = clients;
    for (Phase& phase : plan.load.phases) {
        if (phase.measured) phase.clients.reset();
    }
}

void add_run_options(Command& command, PlanOptions& options) {
    using namespace experiment;
    command
        .option("--name", "NAME", "A name for each command, in order",
                [&](auto& name) { options.names.push_back(name); })
        .option("-o,--out", "DIR", "Store the runs here; the same directory resumes", options.out)
        .option("--runs", "N", "Timed launches of each command (default: until the answer is known)",
                parsed(options.stopping.runs, parse_runs))
        .option("--budget", "TIME", "Run for this long, such as 10m", parsed(options.stopping.budget, parse_duration))
        .option("--precision", "PERCENT", "Run until the interval is this narrow on either side, such as 1%",
                parsed(options.stopping.precision, parse_precision))
        .flag("--side-by-side", "Run the commands at the same time, which cancels most noise", options.side_by_side)
        .flag("--one-at-a-time", "The default, for overriding a plan", options.one_at_a_time)
        .flag("--no-profile", "Give only the verdict", options.no_profile)
        .flag("--no-follow-up", "Take no further launches that isolate and count suspect methods", options.no_follow_up)
        .flag("--higher-is-better", "For a score whose words do not say so", options.higher_is_better)
        .flag("--lower-is-better", "The opposite", options.lower_is_better);
    Overrides plan{command, options};
    plan.set("--build", "COMMAND", "Builds each revision, in its own folder", as_text, &Plan::build);
    plan.set("--score-pattern", "PATTERN", "Finds the score that the commands print, as in 'ops/s (\\S+)'",
             number_pattern, &Plan::score_pattern);
    plan.set("--profile-runs", "N", "Profiles of each command (default: at most 10)", parse_count, &Plan::profile_runs);
    plan.set("--interval", "TIME", "CPU time between samples (default 1ms)", parse_interval, &Plan::interval);
    plan.set("-e,--event", "EVENTS", "What to profile beside cpu (default alloc,lock,wall,exception)",
             parse_profiled_events, &Plan::events);
    plan.set("--counters", "EVENTS",
             "Perf events to count, with commas between, or none (default: hardware, on bare metal)", parse_counters,
             &Plan::counters);
    plan.set("--discard", "N", "First runs to leave out (default: 1 for batch commands that start a JVM or Ruby)",
             parse_count, &Plan::discard);
    plan.set("--timeout", "TIME", "Fail a command that takes longer (default: 1h, or 2m without using CPU)",
             parse_duration, &Plan::timeout);
    plan.set("--seed", "N", "For the order of the launches", parse_count, &Plan::seed);
    plan.set("--setup", "COMMAND", "Run this once at the start", as_text, &Hooks::setup);
    plan.set("--teardown", "COMMAND", "Run this once at the end", as_text, &Hooks::teardown);
    plan.set("--launch-setup", "COMMAND", "Run this before each launch", as_text, &Hooks::launch_setup);
    plan.set("--launch-teardown", "COMMAND", "Run this after each launch", as_text, &Hooks::launch_teardown);
}

void add_server_options(Command& command, PlanOptions& options) {
    using namespace experiment;
    const auto any_pattern = [](const std::string& text) { return checked_pattern(text, 0); };
    Overrides plan{command, options, true};
    plan.set("--load", "COMMAND",
             "The commands are servers, and this loads them; it gets {port}, {seconds} and {clients}", as_text,
             &Load::command);
    plan.add("--warmup", "TIME", "How long to warm up (default auto: until the server has settled)", parse_phase_length,
             set_warmup);
    plan.set("--max-warmup", "TIME", "The longest automatic warm-up (default 3m)", parse_duration, &Load::max_warmup);
    plan.add("--duration", "TIME", "How long to measure, and then to profile (default 10s)", parse_duration,
             set_duration);
    plan.add("--clients", "N", "The value of {clients} (default 16)", parse_clients, set_clients);
    plan.set("--port", "PORT", "The servers' fixed port (default: a free one, as {port})", parse_port, &Program::port);
    command.option("--stop", "COMMAND", "Stops a server that daemonises; give one for all, or one for each",
                   [&](const std::string& stop) { options.stops.push_back(stop); });
    plan.set("--ready-url", "URL", "A server is ready when this answers (default: when its port is open)",
             parse_ready_url, &Readiness::url);
    plan.set("--ready-log", "PATTERN", "A server is ready when its output matches this", any_pattern, &Readiness::log);
    plan.set("--ready-file", "FILE", "Look for --ready-log in this file", as_text, &Readiness::log_file);
    plan.set("--ready-timeout", "TIME", "How long to wait for that (default: --timeout, or 2m)", parse_duration,
             &Readiness::timeout);
    plan.set("--throughput-pattern", "PATTERN", "Finds operations a second in the load's output", number_pattern,
             &LoadPatterns::throughput);
    plan.set("--operations-pattern", "PATTERN", "Finds the number of operations", number_pattern,
             &LoadPatterns::operations);
    plan.set("--errors-pattern", "PATTERN", "Finds the number of errors", number_pattern, &LoadPatterns::errors);
    plan.set("--latency-pattern", "PATTERN", "Finds the mean latency", number_pattern, &LoadPatterns::latency);
    plan.set("--latency-p99-pattern", "PATTERN", "Finds its 99th percentile", number_pattern,
             &LoadPatterns::latency_p99);
}

void set_for_each(Plan& plan, std::string Program::* field, const std::vector<std::string>& values,
                  const char* option) {
    if (!values.empty() && values.size() != 1 && values.size() != plan.variants.size()) {
        throw UsageError("{} was given {} times for {} commands", option, values.size(), plan.variants.size());
    }
    for (size_t i = 0; i < plan.variants.size() && !values.empty(); ++i)
        plan.variants[i].*field = values[i % values.size()];
}

}  // namespace

void add_plan_options(Command& command, PlanOptions& options) {
    add_run_options(command, options);
    add_verdict_options(command, options.verdict, options.output);
    add_server_options(command, options);
}

Plan make_plan(const PlanOptions& options) {
    if (!options.plan_file.empty() && !options.commands.empty()) throw UsageError("give commands or --plan, not both");
    Plan plan = options.plan_file.empty() ? Plan() : experiment::read_plan(options.plan_file);
    for (const std::string& command : options.commands) plan.variants.push_back({.command = command});
    set_for_each(plan, &Program::name, options.names, "--name");
    set_for_each(plan, &Program::stop, options.stops, "--stop");
    for (const auto& change : options.overrides) change(plan);
    if (options.stopping.is_given()) plan.stopping = options.stopping;
    if (options.higher_is_better || options.lower_is_better) plan.higher_is_better = options.higher_is_better;
    plan.tolerated = options.verdict.fail_if_worse;
    plan.side_by_side = (plan.side_by_side || options.side_by_side) && !options.one_at_a_time;
    plan.profile = plan.profile && !options.no_profile;
    plan.follow_up = plan.follow_up && !options.no_follow_up;
    if (options.verdict.metric) plan.metric = options.verdict.metric;
    if (!plan.server() && !options.server_option.empty())
        throw UsageError("{} needs a --load command", options.server_option);
    try {
        experiment::complete(plan);
    } catch (const UsageError& error) {
        if (options.plan_file.empty()) throw;
        throw Error("{}: {}", options.plan_file, error.what());
    }
    return plan;
}

Plan make_plan_of_revisions(PlanOptions options, size_t fewest_revisions) {
    if (!options.plan_file.empty()) throw UsageError("--plan cannot be used with revisions; give a command instead");
    const size_t words = options.commands.size();
    if (words <= fewest_revisions || words > 3) {
        throw UsageError("give {}, and then one command in quotes, as in: v1.2 v1.3 'java -jar app.jar'",
                         fewest_revisions == 1 ? "one or two revisions" : "a good revision and a bad one");
    }
    const std::string command = options.commands.back();
    options.commands = {command, command};
    return make_plan(options);
}

int run_interruptibly(const std::function<void()>& work) {
    try {
        const os::InterruptScope interrupts;
        work();
        return 0;
    } catch (const os::Interrupted& interrupted) {
        tell_user("perfgap: interrupted");
        return 128 + interrupted.signal;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "perfgap: %s\n", printable(error.what(), true).c_str());
        return 1;
    }
}

}  // namespace perfgap::cli
