#include "experiment/running/batch.h"

#include <algorithm>

#include "base/units.h"
#include "experiment/running/counted_events.h"
#include "experiment/running/program_signs.h"
#include "experiment/scores/jmh_forks.h"
#include "experiment/scores/scores.h"
#include "os/machine.h"
#include "os/waiting.h"
#include "profile/load.h"

namespace perfgap::experiment {
namespace {

// What the command left behind and stays idle for this long is a daemon, not a part of its work.
constexpr double daemon_idle_seconds = 3;

struct RunningLaunch {
    LaunchSetup* setup = nullptr;
    std::unique_ptr<Job> job;
    std::optional<os::Spinner> stand_in;
    bool ended = false;
    os::RunQueueMeter run_queue;
    double last_reading = 0, last_look_for_jmh = 0;
    Metrics helpers_cpu;  // at the start
};

// A shell takes half a millisecond to start. Either all commands pay for that or none does.
os::Shell shell_for_all(const ExperimentSetup& shared) {
    const Context context{.placeholders = shared.context.placeholders};
    os::Shell shell = os::Shell::none;
    for (const Program& variant : shared.plan.variants) {
        for (const OptionSet& set : shared.plan.option_sets) {
            shell = std::max(shell, os::shell_for(context.with(variant, set).expand(variant.command)));
        }
    }
    return shell;
}

void stop_daemons(RunningLaunch& run) {
    const auto members = run.job->members();
    if (members.empty()) return;
    run.setup->launch.doubts.push_back(Doubt::left_running);
    run.setup->launch.notes.push_back(fmt::format(
        "{} left '{}' running; it was stopped after {} idle, which is not counted in the wall time", run.setup->role,
        run.setup->shared.redactor.output(members.front().name), format_seconds(daemon_idle_seconds)));
    run.job->stop(1);
}

bool has_ended(RunningLaunch& run) {
    Job& job = *run.job;
    const os::TreeState state = job.state();
    if (state.wait_status != 0) {
        os::check_room_for(run.setup->task.recording);
        job.check_exit();
    }
    if (state.ended) return true;
    run.setup->check_alive();
    job.check_time();
    if (run.setup->shared.seeks_jmh && os::now() - std::max(run.last_look_for_jmh, job.started()) > 0.2) {
        if (has_jmh_fork(job)) throw FoundJmh();
        run.last_look_for_jmh = os::now();
    }
    if (state.command_exited && std::min(job.idle_seconds(), os::now() - state.last_exit) >= daemon_idle_seconds) {
        stop_daemons(run);
    }
    return false;
}

// Ever more rarely, since a reading costs as much as there are threads.
void read_run_queue(RunningLaunch& run) {
    const double elapsed = os::now() - run.job->started();
    if (run.ended || elapsed < std::max(run.last_reading + 0.1, run.last_reading * 1.1)) return;
    const std::vector<os::ProcessStat> members = run.job->members();
    if (members.empty()) return;
    run.last_reading = elapsed;
    run.run_queue.read(members);
    run.setup->launch.cpus_used = run.job->usage().cpu / elapsed;
    run.setup->launch.cpus_wanted = run.setup->launch.cpus_used + run.run_queue.seconds() / elapsed;
}

void wait_for_all(std::vector<RunningLaunch>& runs) {
    os::wait_until([&] {
        for (RunningLaunch& run : runs) run.ended = run.ended || has_ended(run);
        if (std::ranges::all_of(runs, &RunningLaunch::ended)) return true;
        // Otherwise the slower launch would have the machine to itself at the end, and the gap would shrink.
        for (RunningLaunch& run : runs) {
            if (runs.size() > 1 && run.setup->task.timed) read_run_queue(run);
            const os::TreeState state = run.job->state();
            if (run.ended && !run.stand_in) run.stand_in.emplace(state.cpu / (state.last_exit - state.started));
        }
        return false;
    });
    for (RunningLaunch& run : runs) run.stand_in.reset();
}

// Ruby's counters other than its CPU time are read too seldom to be divided among its benchmarks.
Launch::OfBenchmark measure_benchmark(const LaunchSetup& setup, const Score& score, const profile::Profile& recorded) {
    // Its parameters may hold a secret.
    const size_t parameters = std::min(score.benchmark.find(" ("), score.benchmark.size());
    Launch::OfBenchmark part{
        score.benchmark.substr(0, parameters) + Redactor().output(score.benchmark.substr(parameters)), score.kind};
    if (setup.task.timed) part.metrics["score"] = score.value;
    const profile::Counters counters = profile::counters_within(recorded, score.measured);
    if (!(score.operations > 0) || !counters.contains("cpu")) return part;
    part.calls = setup.calls_in(recorded, score.measured, score.operations);
    if (setup.task.profiled)
        part.profiled = {setup.task.recording, score.measured, score.operations, counters.at("cpu")};
    const bool is_jvm = setup.launch.jvms.front().runtime.kind().is_jvm;
    for (const std::string name : {"cpu", "allocated", "gc_time"}) {
        if (setup.task.timed && counters.contains(name) && (is_jvm || name == "cpu"))
            part.metrics[name + "_per_op"] = counters.at(name) / score.operations;
    }
    return part;
}

// False if the program does not score itself.
bool measure_benchmarks(LaunchSetup& setup, Job& job, const profile::Profile& recorded) {
    const Plan& plan = setup.shared.plan;
    for (const Score& score : read_scores(plan, job.timed_output(), job.state()))
        setup.launch.benchmarks.push_back(measure_benchmark(setup, score, recorded));
    if (!setup.launch.benchmarks.empty()) return true;
    if (!plan.score_pattern.empty()) throw job.failure("printed no number that --score-pattern matches");
    if (plan.needs_scores())
        throw job.failure("printed no score of JMH or benchmark-ips; for another, give --score-pattern");
    return false;
}

void measure(LaunchSetup& setup, Job& job, const Metrics& helpers_before) {
    const os::TreeState state = job.state();
    const profile::Profile recorded = setup.read_recording();
    Launch& launch = setup.launch;
    const std::string output = job.output();
    launch.failure_signs = failure_signs(output, recorded.processes);
    std::ranges::copy(job.programs(), std::back_inserter(launch.used_paths));
    if (measure_benchmarks(setup, job, recorded)) return;
    if (reports_a_rate(output, recorded.processes)) launch.doubts.push_back(Doubt::reports_rate);
    launch.calls = setup.calls_in(recorded, {}, 1);
    if (setup.task.counts()) return;
    if (!launch.jvms.empty()) setup.read_memory(recorded);
    if (setup.task.profiled) {
        if (!launch.jvms.empty()) launch.profiled = {.recording = setup.task.recording, .cpu_seconds = state.cpu};
        return;
    }
    launch.metrics = {{"wall", state.last_exit - state.started},
                      {"cpu", state.cpu},
                      {"peak_rss", job.usage().peak_rss},
                      {"context_switches", state.context_switches}};
    for (const auto& [name, cpu] : setup.helpers_cpu()) launch.metrics[name + ".cpu"] = cpu - helpers_before.at(name);
    add_counted_metrics(launch, setup.inner.counters, job.counts());
    const profile::Counters counters = profile::counters_within(recorded, {});
    for (const char* name :
         {"compile_cpu", "compilations", "gc_time", "gc_pause_max", "allocated", "allocated_objects"}) {
        if (counters.contains(name)) launch.metrics[name] = counters.at(name);
    }
}

}  // namespace

std::vector<Launch> run_batch(ExperimentSetup& shared, const std::vector<Task>& tasks) {
    LaunchSetups setups;
    std::vector<RunningLaunch> runs;
    for (const Task& task : tasks) {
        const auto sampling = task.profiled ? os::Sampling::on : os::Sampling::off;
        LaunchSetup& setup = *setups.emplace_back(std::make_unique<LaunchSetup>(shared, task, sampling));
        setup.inner.shell = shell_for_all(shared);
        runs.push_back({&setup, std::make_unique<Job>(setup.role, setup.variant.command, setup.inner)});
    }
    shared.observer.activity((tasks.front().timed ? "timing " : activity_of(tasks.front())) + roles_of(setups));
    for (RunningLaunch& run : runs) run.helpers_cpu = run.setup->helpers_cpu();
    for (RunningLaunch& run : runs) runs.size() == 1 ? run.job->start_and_linger() : run.job->start();
    wait_for_all(runs);

    std::vector<Launch> launches;
    for (RunningLaunch& run : runs) {
        measure(*run.setup, *run.job, run.helpers_cpu);
        launches.push_back(run.setup->finish());
    }
    return launches;
}

}  // namespace perfgap::experiment
