#include "experiment/plan.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/running/counted_events.h"
#include "os/machine.h"
#include "os/net.h"
#include "os/processes/process_tree.h"
#include "recording/events.h"

namespace perfgap::experiment {
namespace {

constexpr size_t most_variants = 100;

int count_within(std::string_view text, int least, int most) {
    const int count = parse_count(text);
    if (count < least || count > most) throw UsageError("{} is not between {} and {}", count, least, most);
    return count;
}

bool has_port_placeholder(const std::string& text) { return text.find("{port}") != std::string::npos; }

bool is_given_a_port(const Plan& plan, const Program& program) {
    std::string text = plan.hooks.launch_setup;
    for (const OptionSet& set : plan.option_sets) text += fmt::format("{}{}", set.options, set.env);
    return takes_a_port(program) || has_port_placeholder(fmt::format("{}{}", text, plan.env));
}

// The port of a URL on this machine, or 0.
int local_port_in(const std::string& text) {
    const auto url = os::find_url(text);
    return url && url->is_loopback() && !has_port_placeholder(text) ? url->port : 0;
}

void check_readiness(const Program& program) {
    if (!program.ready.log_file.empty() && program.ready.log.empty()) {
        throw UsageError("{} has a log file to watch but no pattern to look for; add --ready-log", program.name);
    }
}

void complete_server(const Plan& plan, Program& server) {
    check_readiness(server);
    if (server.port != 0 || is_given_a_port(plan, server)) return;
    server.port = local_port_in(server.ready.url);
    if (server.port == 0) server.port = local_port_in(plan.load.command);
    const bool ready_by_port = server.ready.url.empty() && server.ready.log.empty();
    if (server.port == 0 && (ready_by_port || has_port_placeholder(plan.load.command + server.ready.url))) {
        throw UsageError("the port of {} is not known: put {{port}} in its command, or name a fixed one with --port",
                         server.name);
    }
}

void complete_servers(Plan& plan) {
    std::set<int> fixed_ports;
    for (Program& server : plan.variants) {
        complete_server(plan, server);
        if (plan.side_by_side && server.port != 0 && !fixed_ports.insert(server.port).second) {
            throw UsageError("servers that run side by side cannot share port {}; use {{port}}", server.port);
        }
        if (server.port == 0 && is_given_a_port(plan, server) && local_port_in(plan.load.command) != 0 &&
            plan.helpers.empty()) {
            throw UsageError("{} gets a new port at each start, but the load goes to port {}; put {{port}} there too",
                             server.name, local_port_in(plan.load.command));
        }
    }
    if (std::ranges::any_of(plan.load.phases, [](const Phase& phase) { return phase.measured && !phase.seconds; })) {
        throw UsageError("a measured phase needs a length in seconds; \"auto\" is for warming up");
    }
}

void check_batch(const Program& variant) {
    const Readiness& ready = variant.ready;
    if (variant.port != 0 || !(variant.stop + ready.url + ready.log + ready.log_file).empty() ||
        RE2::PartialMatch(variant.command, R"((^|[^$])\{port\})")) {
        throw UsageError("{} is set up as a server, but there is no load; add --load, or --metric time_to_ready",
                         variant.name);
    }
}

void check_metric(const Plan& plan) {
    const std::vector<std::string> batch{
        "wall",         "cpu",        "peak_rss",         "context_switches", "compile_cpu",
        "compilations", "gc_time",    "gc_pause_max",     "allocated",        "allocated_objects",
        "score",        "cpu_per_op", "allocated_per_op", "gc_time_per_op"};
    const std::vector<std::string> server{"throughput",
                                          "latency",
                                          "latency_p99",
                                          "errors",
                                          "cpu_per_op",
                                          "peak_rss",
                                          "compile_cpu",
                                          "compilations",
                                          "gc_time_per_op",
                                          "gc_pause_max",
                                          "time_to_ready",
                                          "allocated_per_op",
                                          "allocated_objects_per_op"};
    std::vector<std::string> known = plan.server() ? server : batch;
    if (plan.judges("live_heap") && (!plan.profile || plan.profile_runs == 0))
        throw UsageError("live_heap is measured in the launches that are profiled, so it needs those");
    known.emplace_back("live_heap");
    const std::vector<std::string> counted = counted_metric_names(plan.counters.value(), plan.server());
    known.insert(known.end(), counted.begin(), counted.end());
    for (const Program& helper : plan.helpers) known.push_back(helper.name + (plan.server() ? ".cpu_per_op" : ".cpu"));
    for (const std::string& metric : plan.metrics()) {
        if (std::ranges::count(known, metric) == 0)
            throw UsageError("there is no metric '{}'; use one of {}", metric, fmt::join(known, ", "));
    }
    if (!plan.score_pattern.empty() && !plan.goes_by_scores())
        throw UsageError(
            "with a score, the metrics are score, cpu_per_op, allocated_per_op and gc_time_per_op, and there is no "
            "--load");
    if (plan.higher_is_better && plan.score_pattern.empty())
        throw UsageError("which way is better can be said only of the score of --score-pattern");
}

template <typename Named>
void check_names(const std::vector<Named>& items, const char* kind) {
    if (items.size() > most_variants) throw UsageError("there are more than {} {}", most_variants, kind);
    std::set<std::string> names;
    for (const Named& item : items) {
        if (!names.insert(item.name).second) throw UsageError("two {} are named '{}'", kind, item.name);
    }
}

}  // namespace

int parse_runs(std::string_view text) { return count_within(text, 1, most_runs); }
int parse_port(std::string_view text) { return count_within(text, 1, 65'535); }
int parse_clients(std::string_view text) { return count_within(text, 1, 1'000'000); }

double parse_duration(std::string_view text) {
    const double seconds = parse_seconds(text);
    if (seconds <= 0) throw UsageError("the time must be above 0");
    return seconds;
}

std::string parse_profiled_events(std::string_view text) {
    std::vector<std::string_view> compared;
    for (const recording::EventKind& kind : recording::event_kinds) {
        if (kind.is_compared) compared.push_back(kind.name);
    }
    for (const std::string_view word : split(text, ',')) {
        if (std::ranges::count(compared, to_lower(trim(word))) == 0)
            throw UsageError("cannot compare '{}'; the events are {}", trim(word), fmt::join(compared, ", "));
    }
    return text.empty() ? "cpu" : "cpu," + std::string(text);
}

double parse_interval(std::string_view text) {
    const double seconds = parse_seconds(text);
    if (seconds < 0.99e-4 || seconds > 1) throw UsageError("'{}' is not between 100us and 1s; write it like 1ms", text);
    return seconds;
}

double parse_precision(std::string_view text) {
    const double fraction = parse_fraction(text);
    if (fraction <= 0) throw UsageError("the precision must be above 0%");
    return fraction;
}

std::optional<double> parse_phase_length(std::string_view text) {
    return to_lower(text) == "auto" ? std::nullopt : std::optional(parse_seconds(text));
}

std::vector<int> parse_cpus(std::string_view text) {
    std::vector<int> cpus;
    for (const std::string_view part : split(text, ',')) {
        const auto ends = split(part, '-');
        const int first = parse_count(trim(ends.front())), last = parse_count(trim(ends.back()));
        if (ends.size() > 2 || last < first) throw UsageError("'{}' is not a CPU set; write it like 0-3,8", text);
        for (int cpu = first; cpu <= last; ++cpu) {
            if (!os::may_run_on(cpu)) throw UsageError("CPU {} does not exist here or may not be used", cpu);
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

std::string parse_ready_url(const std::string& text) {
    if (!text.starts_with("http://") || !os::find_url(text)) {
        throw UsageError(
            "the URL must be like http://127.0.0.1:{{port}}/health; for https, wait for the port or the log");
    }
    return text;
}

std::vector<std::string> Plan::metrics() const {
    std::vector<std::string> names;
    if (!metric) return names;
    for (const std::string_view name : split(*metric, ',')) names.emplace_back(trim(name));
    return names;
}

bool Plan::judges(std::string_view name) const { return std::ranges::count(metrics(), name) > 0; }

bool Plan::goes_by_scores() const {
    return !server() && std::ranges::all_of(metrics(), [](const std::string& name) {
        return name == "score" || name.ends_with("_per_op");
    });
}

bool takes_a_port(const Program& program) {
    return has_port_placeholder(fmt::format("{} {} {}", program.command, program.options, program.env));
}

void complete(Plan& plan) {
    if (plan.variants.size() < 2) {
        throw UsageError(
            "give two or more commands, each in quotes, as in: perfgap compare 'java -jar a.jar' "
            "'java -jar b.jar'");
    }
    for (size_t i = 0; i < plan.variants.size(); ++i) {
        Program& variant = plan.variants[i];
        if (variant.name.empty()) variant.name = i < 26 ? std::string(1, 'A' + i) : fmt::format("V{}", i + 1);
        if (trim(variant.command).empty()) throw UsageError("the command of {} is empty", variant.name);
        if (!plan.server()) check_batch(variant);
    }
    check_names(plan.variants, "variants");
    check_names(plan.option_sets, "option sets");
    check_names(plan.helpers, "helpers");
    if (!plan.counters) plan.counters = default_counters();
    check_metric(plan);
    for (Program& helper : plan.helpers) {
        check_readiness(helper);
        if (helper.port == 0 && !takes_a_port(helper)) helper.port = local_port_in(helper.ready.url);
    }
    if (plan.server()) complete_servers(plan);
}

Redactor redactor_for(const Plan& plan) {
    Redactor redactor;
    const auto learn = [&](std::initializer_list<std::string_view> commands, const os::Environment& env,
                           std::string_view arguments = "") {
        for (const auto& [name, value] : env) redactor.learn(private_parts_of_value(name, value));
        for (const std::string_view command : commands) redactor.learn(private_parts_of_command(command));
        redactor.learn(private_parts_of_arguments(arguments));
    };
    // The variants come first, so that their masks have the lowest numbers.
    for (const auto* programs : {&plan.variants, &plan.helpers}) {
        for (const Program& each : *programs) learn({each.command}, each.env, each.options);
    }
    for (const OptionSet& set : plan.option_sets) learn({}, set.env, set.options);
    const Hooks& hooks = plan.hooks;
    learn({plan.load.command, hooks.setup, hooks.launch_setup}, plan.env);
    // These may change when an experiment is resumed, which must not renumber the others.
    learn({hooks.teardown, hooks.launch_teardown}, {});
    for (const auto* programs : {&plan.variants, &plan.helpers}) {
        for (const Program& each : *programs) learn({each.stop}, {}, each.ready.url);
    }
    for (const auto& [name, value] : os::inherited_environment()) redactor.learn_inherited(name, value);
    return redactor;
}

}  // namespace perfgap::experiment
