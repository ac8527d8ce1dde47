#include "experiment/scores/jmh_forks.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/shell_words.h"
#include "base/text.h"
#include "base/zip.h"

namespace perfgap::experiment {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view jmh_main = "org.openjdk.jmh.Main", jmh_fork_main = "org.openjdk.jmh.runner.ForkedMain";
// Its lock forbids running side by side, and three decimals may be too few.
constexpr std::string_view jmh_properties = "-Djmh.ignoreLock=true -Djmh.scorePrecision=12";

std::optional<pid_t> jmh_host_in(Job& job) {
    for (const os::ProcessStat& process : job.members()) {
        if (process.name == "java" && std::ranges::count(os::arguments_of(process.pid), jmh_fork_main) > 0)
            return process.parent;
    }
    return std::nullopt;
}

os::ProcessStart start_of_jmh(const Program& variant, const ExperimentSetup& shared, const OptionSet& option_set) {
    shared.observer.activity("looking for the benchmarks of " + variant.name);
    Job job(variant.name, variant.command, shared.context.with(variant, option_set));
    job.start();
    std::optional<pid_t> host;
    os::wait_until([&] {
        job.check_time();
        host = jmh_host_in(job);
        return host || job.state().command_exited;
    });
    job.check_exit();
    if (!host)
        throw job.failure(
            "started no fork of JMH, though another command does; to compare wall times, give --metric wall");
    return os::start_of(*host);
}

bool has_jmh_main(const Path& jar) {
    static const RE2 line(R"((?m)^Main-Class: *org\.openjdk\.jmh\.Main\r?$)");
    const Zip zip(jar);
    const auto manifest = std::ranges::find(zip.entries(), "META-INF/MANIFEST.MF", &Zip::Entry::name);
    return manifest != zip.entries().end() && RE2::PartialMatch(zip.read(*manifest), line);
}

// JMH's own command line, without the options that perfgap takes over.
struct JmhCommand {
    std::string launch;    // all but the choice of benchmarks
    std::string patterns;  // that choice
};

// Empty if the program has a main class of its own, which may set any option.
std::optional<JmhCommand> command_of_jmh(const os::ProcessStart& host) {
    const Words& words = host.arguments;
    auto last = std::ranges::find(words, jmh_main);
    if (const auto flag = std::ranges::find(words, "-jar"); flag + 1 < last)
        last = has_jmh_main(host.folder / flag[1]) ? flag + 1 : words.end();
    if (last == words.end()) return std::nullopt;
    JmhCommand command{fmt::format("{} {}", shell_quoted(host.program.native()), jmh_properties)};
    for (const std::string& word : std::span(words.begin() + 1, last + 1)) command.launch += ' ' + shell_quoted(word);

    static const RE2 taken_over("--?(f|wf|o|rf|rff|v)(=.*)?");
    for (auto word = last + 1; word != words.end(); ++word) {
        const bool is_option = word->starts_with('-'), is_dropped = RE2::FullMatch(*word, taken_over);
        std::string text = ' ' + shell_quoted(*word);
        if (is_option && word->find('=') == std::string::npos && word + 1 != words.end())
            text += ' ' + shell_quoted(*++word);
        if (!is_dropped) (is_option ? command.launch : command.patterns) += text;
    }
    return command;
}

// Empty if it can no longer be started, as when a build tool has removed its class path.
Words benchmarks_of(const Program& jmh, const std::string& patterns, const ExperimentSetup& shared) {
    static const RE2 name(R"([^\s:#]+\.[^\s:.]+)");
    Job job("JMH", jmh.command + patterns + " -l", shared.context.with(jmh));
    try {
        job.run();
    } catch (const JobFailure&) {
        return {};
    }
    const std::string output = job.output();
    Words names;
    for (const std::string_view line :
         split_lines(std::string_view(output).substr(std::min(output.find("Benchmarks:"), output.size())))) {
        if (RE2::FullMatch(std::string(line), name) && std::ranges::count(names, line) == 0) names.emplace_back(line);
    }
    return names;
}

// False if JMH must keep running all of its benchmarks and forks in one launch.
bool run_forks_one_by_one(Plan& plan, const ExperimentSetup& shared, Experiment& experiment) {
    std::vector<Program> variants = plan.variants;
    std::map<std::string, Words> owners;  // by benchmark
    for (Program& variant : variants) {
        const os::ProcessStart host = start_of_jmh(variant, shared, plan.option_sets.front());
        const std::optional<JmhCommand> command = command_of_jmh(host);
        if (!command) return false;
        variant = {.name = variant.name,
                   .command = command->launch,
                   .env = host.environment,
                   .directory = host.folder,
                   .cpus = variant.cpus,
                   .checkout = variant.checkout};
        const Words names = benchmarks_of(variant, command->patterns, shared);
        if (names.empty()) return false;
        for (const std::string& name : names) owners[name].push_back(variant.name);
        variant.command += " -f 1 -wf 0 {options}";
    }
    std::vector<OptionSet> benchmarks;
    for (const auto& [name, sides] : owners) {
        if (!plan.only_benchmark.empty() && name != plan.only_benchmark) continue;
        if (sides.size() == variants.size()) {
            benchmarks.push_back({name, shell_quoted(fmt::format(R"(^\Q{}\E$)", name))});
        } else {
            for (const std::string& side : sides) experiment.add_benchmark(name, {.source = name}, side);
        }
    }
    if (benchmarks.empty()) throw JobFailure("the commands have no benchmark of JMH in common");
    std::erase(experiment.option_sets, "");
    plan.variants = std::move(variants);
    plan.option_sets = std::move(benchmarks);
    return true;
}

}  // namespace

bool has_jmh_fork(Job& job) { return jmh_host_in(job).has_value(); }

void adapt_to_jmh(Plan& plan, const ExperimentSetup& shared, Experiment& experiment) {
    experiment.runs_jmh = true;
    plan.metric = plan.metric.value_or("score");
    plan.discard = plan.discard.value_or(0);  // each fork warms up
    if (plan.option_sets.front().name.empty() && run_forks_one_by_one(plan, shared, experiment)) return;
    for (Program& variant : plan.variants) variant.options += fmt::format(" {}", jmh_properties);
}

}  // namespace perfgap::experiment
