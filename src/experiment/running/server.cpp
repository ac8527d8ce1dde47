#include "experiment/running/server.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "base/units.h"
#include "experiment/running/counted_events.h"
#include "experiment/running/program_signs.h"
#include "experiment/running/steadiness.h"
#include "os/waiting.h"
#include "profile/load.h"

namespace perfgap::experiment {
namespace {

struct Server {
    LaunchSetup* setup = nullptr;
    Service* service = nullptr;
    double ready_at = 0;
    os::RunQueueMeter run_queue;
    std::vector<Slice> warming, measured, profiled;
    uint64_t peak_rss = 0;  // before sampling began
    double peak_read_at = 0;
    bool has_jvm = false;
    bool settled = false;                 // in the last phase that waited for it
    std::vector<os::EventCount> counted;  // in the measured slices
};

using Servers = std::vector<Server>;
using Part = std::vector<Slice> Server::*;

profile::TimeRange range_of(std::span<const Slice> slices) {
    return {static_cast<int64_t>(slices.front().begin * 1e9), static_cast<int64_t>(slices.back().end * 1e9)};
}

// One run of the load generator against one server.
class LoadRun {
public:
    LoadRun(Server& server, double seconds, int clients)
        : server_(server),
          load_(server.setup->shared.plan.load),
          seconds_(seconds),
          job_("the load on " + server.setup->role, load_.command, context(clients)) {}

    void start() {
        helpers_before_ = server_.setup->helpers_cpu();
        slice_.server_run_queue = -run_queue();
        slice_.server_cpu = -server_.service->job().usage().cpu;
        counts_before_ = server_.service->job().counts();
        slice_.begin = last_look_ = os::now();
        job_.start();
    }

    bool has_ended() {
        if (slice_.end > 0) return true;
        server_.setup->check_alive();
        if (!job_.state().command_exited) {
            job_.check_time(seconds_);
            look_at_threads();
            return false;
        }
        slice_.end = os::now();
        slice_.server_cpu += server_.service->job().usage().cpu;
        slice_.server_run_queue += run_queue();
        for (const auto& [name, cpu] : server_.setup->helpers_cpu())
            slice_.helpers_cpu[name] = cpu - helpers_before_[name];
        slice_.load_cpu = job_.usage().cpu;
        counts_after_ = server_.service->job().counts();
        return true;
    }

    void add_counts_to(std::vector<os::EventCount>& totals) const {
        totals.resize(counts_after_.size());
        for (size_t i = 0; i < totals.size(); ++i) totals[i] = totals[i] + (counts_after_[i] - counts_before_[i]);
    }

    Slice result(bool must_serve) {
        // Locust exits with 1 after a single failed request. Those are judged by their share.
        const auto read = read_load_output(job_.output(), load_.patterns);
        if (job_.state().wait_status != 0 && !(read && read->errors > 0)) {
            // When a server dies, its load often notices first.
            constexpr double dying_seconds = 0.3;
            os::wait_until([this] { return server_.service->job().state().ended; }, dying_seconds);
            server_.setup->check_alive();
            job_.check_exit();
        }
        server_.setup->check_alive();
        if (!read) {
            throw job_.failure(load_.patterns.throughput.empty()
                                   ? "printed no result of wrk, ab, hey, oha, k6, Locust or JMeter; for others give "
                                     "--throughput-pattern"
                                   : "printed nothing that the throughput pattern matches");
        }
        if (must_serve && read->throughput <= 0) throw job_.failure("completed no request");
        // Without a count, the time that was asked for is nearer the truth than one that includes starting up.
        const double elapsed = slice_.end - slice_.begin;
        const bool timed = load_.command.find("{seconds}") != std::string::npos;
        slice_.operations = read->operations.value_or(read->throughput * (timed ? seconds_ : elapsed));
        if (must_serve && slice_.operations <= 0) throw job_.failure("counted no operation");
        slice_.throughput = read->throughput;
        slice_.errors = read->errors;
        slice_.latency = read->latency;
        slice_.latency_p99 = read->latency_p99;
        return slice_;
    }

private:
    Context context(int clients) const {
        Context context = server_.setup->outer;
        context.placeholders["seconds"] = fmt::format("{}", seconds_);
        context.placeholders["clients"] = std::to_string(clients);
        context.cpus = load_.cpus;
        return context;
    }

    double run_queue() {
        if (server_.setup->shared.plan.side_by_side) server_.run_queue.read(server_.service->job().members());
        return server_.run_queue.seconds();
    }

    void look_at_threads() {
        constexpr double between_looks = 0.7;
        const double now = os::now();
        if (now - last_look_ < between_looks) return;
        last_look_ = now;
        double busiest = 0;
        for (const os::ProcessStat& process : job_.members())
            busiest = std::max(busiest, os::busiest_thread_cpu(process.pid));
        if (busiest > 0) slice_.busiest_load_thread = busiest / (now - slice_.begin);
    }

    Server& server_;
    const Load& load_;
    double seconds_;
    Job job_;
    Slice slice_;
    std::vector<os::EventCount> counts_before_, counts_after_;
    Metrics helpers_before_;
    double last_look_ = 0;
};

void apply_load(Servers& servers, Part part, double seconds, int clients) {
    std::vector<std::unique_ptr<LoadRun>> runs;
    runs.reserve(servers.size());
    for (Server& server : servers) runs.push_back(std::make_unique<LoadRun>(server, seconds, clients));
    for (const auto& run : runs) run->start();
    os::wait_until([&] { return std::ranges::count_if(runs, &LoadRun::has_ended) == std::ssize(runs); });
    for (size_t i = 0; i < servers.size(); ++i) {
        Server& server = servers[i];
        const Slice& slice = (server.*part).emplace_back(runs[i]->result(part != &Server::warming));
        if (part == &Server::measured) runs[i]->add_counts_to(server.counted);
        server.setup->launch.load.push_back({slice.end - server.ready_at, slice.throughput, part == &Server::measured});
    }
}

bool compiler_was_quiet(const profile::Profile& recorded, std::span<const Slice> slices) {
    return compilation_is_quiet(profile::counters_within(recorded, range_of(slices))["compile_cpu"],
                                slices.back().end - slices.front().begin);
}

void warm_until_settled(Servers& servers, const Load& load, int clients) {
    const double began = os::now();
    const size_t first = servers.front().warming.size();
    for (Server& server : servers) server.settled = false;
    double seconds = 1;
    while (!std::ranges::all_of(servers, &Server::settled) && os::now() - began < load.max_warmup) {
        apply_load(servers, &Server::warming, seconds, clients);
        for (Server& server : servers) {
            const auto slices = std::span(server.warming).subspan(first);
            // It stays settled: otherwise noise would have to spare all servers in the same seconds.
            server.settled =
                server.settled || (throughput_is_level(slices) &&
                                   compiler_was_quiet(profile::load_processes(server.setup->task.recording),
                                                      slices.last(settling_slices)));
        }
        // Slices grow, so that a slow climb shows too, and so that a generator's start-up stays a small part of each.
        const Slice& last = servers.front().warming.back();
        const double elapsed = os::now() - began;
        const double wanted = std::max(elapsed / 10, 3 * (last.end - last.begin - seconds));
        seconds = std::max(1.0, std::floor(std::min({wanted, load.max_warmup / 10, load.max_warmup - elapsed})));
    }
}

void run_phase(Servers& servers, Part part, const Load& load, const Phase& phase) {
    const int clients = phase.clients.value_or(load.clients);
    if (!phase.seconds) {
        warm_until_settled(servers, load, clients);
        return;
    }
    for (int i = 0; i < phase.repeats && *phase.seconds > 0; ++i) apply_load(servers, part, *phase.seconds, clients);
}

// The agents of a launch that counts sample nothing, but the pauses let them read their counters at rest.
void set_sampling(const Servers& servers, bool on) {
    for (const Server& server : servers) {
        if (server.setup->task.profiled) os::set_sampling(server.setup->task.recording, on);
    }
    os::wait_until([] { return false; }, os::sampling_switch_seconds);
}

void profile_servers(Servers& servers, const Load& load) {
    set_sampling(servers, true);
    for (const Phase& phase : load.phases) {
        if (phase.measured) run_phase(servers, &Server::profiled, load, phase);
    }
    // The agent writes out what it holds when it is paused, however the server is then stopped.
    set_sampling(servers, false);
}

// Into the pauses around the load, since counters are interpolated between readings.
profile::TimeRange widened(profile::TimeRange range) {
    constexpr auto margin = static_cast<int64_t>(os::sampling_switch_seconds / 2 * 1e9);
    return {range.begin - margin, range.end + margin};
}

Metrics metrics_of(const Server& server, const profile::Profile& recorded, bool in_sight) {
    const Slice total = total_of(server.measured);
    Metrics metrics{{"throughput", total.throughput}};
    if (total.errors) metrics["errors"] = *total.errors;
    if (total.latency) metrics["latency"] = *total.latency;
    if (total.latency_p99) metrics["latency_p99"] = *total.latency_p99;
    for (const auto& [name, cpu] : total.helpers_cpu) metrics[name + ".cpu_per_op"] = cpu / total.operations;
    if (!in_sight) return metrics;
    metrics["cpu_per_op"] = total.server_cpu / total.operations;
    metrics["peak_rss"] = server.peak_rss;
    for (const Slice& slice : server.measured) {
        for (const auto& [name, value] : profile::counters_within(recorded, range_of({&slice, 1}))) {
            if (name.starts_with("allocated") || name == "gc_time")
                metrics[name + "_per_op"] += value / total.operations;
            if (name == profile::longest_pause_counter) metrics[name] = std::max(metrics[name], value);
        }
    }
    for (const auto& [name, value] : profile::counters_within(recorded, {.end = range_of(server.measured).end})) {
        if (name == "compile_cpu" || name == "compilations") metrics[name] = value;
    }
    return metrics;
}

std::vector<Doubt> doubts_of(const Server& server, const profile::Profile& recorded) {
    const Load& load = server.setup->shared.plan.load;
    const std::vector<Slice>& slices = server.measured.empty() ? server.profiled : server.measured;
    std::vector<Doubt> doubts;
    if (slices.empty()) return doubts;
    const Slice total = total_of(slices);
    const bool waited = std::ranges::any_of(load.phases, [](const Phase& phase) { return !phase.seconds; });
    const bool trending = slices.size() >= 2 * settling_slices && !throughput_is_level(slices);
    if (waited ? !server.settled : trending || !compiler_was_quiet(recorded, slices)) {
        doubts.push_back(Doubt::never_settled);
        if (waited) doubts.push_back(Doubt::warm_up_ran_out);
    }
    const size_t load_cpus = load.cpus.empty() ? usable_cpus() : load.cpus.size();
    if (load_generator_is_saturated(total, load_cpus, load.cpus == server.setup->variant.cpus)) {
        doubts.push_back(Doubt::load_generator_saturated);
    }
    const double error_share = total.errors.value_or(0) / total.operations;
    if (error_share > negligible_error_share) doubts.push_back(Doubt::some_errors);
    if (error_share > tolerable_error_share) {
        doubts.push_back(Doubt::too_many_errors);
        // At once, so that nobody waits for the end to learn of a wrong URL.
        server.setup->shared.observer.warn(fmt::format("{} errors in {} requests make this launch of {} invalid",
                                                       format_number(*total.errors), format_number(total.operations),
                                                       server.setup->role));
    }
    return doubts;
}

Launch collect(Server& server) {
    LaunchSetup& setup = *server.setup;
    Launch& launch = setup.launch;
    const bool in_sight = !server.service->out_of_sight();
    // Before it is stopped, since that interrupts its threads.
    launch.failure_signs =
        failure_signs(server.service->job().output(), profile::load_processes(setup.task.recording).processes);
    std::ranges::copy(server.service->job().programs(), std::back_inserter(launch.used_paths));
    const double started = server.service->job().started();
    setup.fixture.tear_down();
    const profile::Profile recorded = setup.read_recording();
    std::ranges::copy(doubts_of(server, recorded), std::back_inserter(launch.doubts));
    if (!server.measured.empty()) launch.metrics = metrics_of(server, recorded, in_sight);
    if (server.has_jvm && in_sight) setup.read_memory(recorded, static_cast<int64_t>(server.peak_read_at * 1e9));
    if (setup.task.timed) launch.metrics["time_to_ready"] = server.ready_at - started;
    if (const Slice total = total_of(server.measured); in_sight && !server.measured.empty()) {
        add_counted_metrics(launch, setup.inner.counters, server.counted, total.operations);
        launch.cpus_used = total.server_cpu / total.end;
        if (total.server_run_queue > 0) launch.cpus_wanted = launch.cpus_used + total.server_run_queue / total.end;
    }
    if (server.has_jvm && setup.task.until_ready) {
        const Slice start{started, server.ready_at};
        launch.profiled = {setup.task.recording, range_of({&start, 1})};
    }
    if (!in_sight) {
        launch.notes.push_back(setup.role +
                               " runs outside the processes that its command started, as in a container, "
                               "so its CPU time and memory are not measured");
    }
    if (server.has_jvm && !server.profiled.empty()) {
        const Slice total = total_of(server.profiled);
        const profile::TimeRange range = range_of(server.profiled);
        if (setup.task.profiled) launch.profiled = {setup.task.recording, range, total.operations, total.server_cpu};
        launch.calls = setup.calls_in(recorded, widened(range), total.operations);
    }
    return setup.finish();
}

// A load that makes a fixed number of requests ends sooner on the faster server.
void note_unequal_loads(Servers& servers) {
    const auto seconds = [](const Server& server) { return total_of(server.measured).end; };
    const auto [shortest, longest] = std::ranges::minmax_element(servers, {}, seconds);
    if (seconds(*shortest) < 0.9 * seconds(*longest)) {
        longest->setup->launch.doubts.push_back(Doubt::unequal_loads);
        longest->setup->launch.notes.emplace_back(
            "the loads that ran side by side ended at different times, which shrinks the gap; use {seconds} in the "
            "load");
    }
}

}  // namespace

std::vector<Launch> run_servers(ExperimentSetup& shared, const std::vector<Task>& tasks) {
    const Load& load = shared.plan.load;
    const Task& kind = tasks.front();
    const bool from_start = kind.until_ready || (kind.profiled && shared.plan.is_about_memory());
    const auto sampling = from_start ? os::Sampling::on : (kind.profiled ? os::Sampling::paused : os::Sampling::off);
    const bool with_load = !kind.until_ready && !load.command.empty();
    LaunchSetups setups;
    Servers servers;
    for (const Task& task : tasks) setups.push_back(std::make_unique<LaunchSetup>(shared, task, sampling));
    const auto announce = [&](const char* activity) { shared.observer.activity(activity + roles_of(setups)); };

    announce(kind.until_ready ? activity_of(kind) : "starting ");
    for (const auto& setup : setups) {
        servers.push_back(
            {setup.get(), &setup->fixture.start(setup->role, setup->variant, setup->inner, setup->plain)});
    }
    for (Server& server : servers) server.ready_at = server.service->wait_until_ready();
    if (kind.until_ready) set_sampling(servers, false);

    for (const Phase& phase : load.phases) {
        if (!with_load || (phase.measured && !kind.timed)) continue;
        announce(phase.measured ? "measuring " : "warming up ");
        run_phase(servers, phase.measured ? &Server::measured : &Server::warming, load, phase);
    }
    note_unequal_loads(servers);
    for (Server& server : servers) {
        server.peak_rss = server.service->job().usage().peak_rss;
        server.peak_read_at = os::now();
        server.has_jvm = os::holds_chunks(server.setup->task.recording);
    }
    if (with_load && (kind.profiled || kind.counts()) && std::ranges::any_of(servers, &Server::has_jvm)) {
        announce(activity_of(kind));
        profile_servers(servers, load);
    }

    announce("stopping ");
    std::vector<Launch> launches;
    for (Server& server : servers) launches.push_back(collect(server));
    return launches;
}

}  // namespace perfgap::experiment
