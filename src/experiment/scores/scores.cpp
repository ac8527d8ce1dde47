#include "experiment/scores/scores.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "experiment/results/tools.h"
#include "experiment/scores/pattern_score.h"

namespace perfgap::experiment {
namespace {

profile::TimeRange range_of_seconds(double begin, double end) {
    return {static_cast<int64_t>(begin * 1e9), static_cast<int64_t>(end * 1e9)};
}

double operations_in(double seconds, double score, bool is_rate) { return is_rate ? score * seconds : seconds / score; }

// Where each match of a pattern with one group ends, and that group.
std::vector<std::pair<size_t, std::string>> match_ends(std::string_view text, const RE2& pattern) {
    std::vector<std::pair<size_t, std::string>> ends;
    std::string group;
    for (re2::StringPiece rest(text.data(), text.size()); RE2::FindAndConsume(&rest, pattern, &group);)
        ends.emplace_back(rest.data() - text.data(), group);
    return ends;
}

// `log` is the part of the output about one benchmark, with one mode and one set of parameters.
std::optional<std::pair<Score, std::string>> read_jmh_score(std::string_view log, const os::TimedOutput& output) {
    static const RE2 start(R"((?m)^(?:\[[^\]\n]*\] ?)?Iteration +(1):)", RE2::Latin1),
        end(R"((?m)\d (ops/\w+|\w+/op)\r?$)", RE2::Latin1), threads_line(R"(# Threads: (\d+))");
    log = log.substr(0, std::min(log.find("Result \""), log.find("# Run complete")));
    const auto starts = match_ends(log, start), ends = match_ends(log, end);
    if (starts.empty() || ends.empty() || ends.back().first < starts.back().first) return std::nullopt;
    Measurements found;
    read_jmh_log(log, "the output", found);
    const auto result = std::ranges::find_if(found.all, &Measurement::is_score);
    if (result == found.all.end() || !found.obstacles.empty()) return std::nullopt;

    const size_t offset = log.data() - output.text.data();
    const double began = output.time_of(offset + starts.back().first - 1),
                 ended = output.time_of(offset + ends.back().first - 1);
    const bool is_rate = result->traits.higher_is_better;
    const auto seconds = seconds_in(split(result->unit, '/')[result->unit.starts_with("ops/") ? 1 : 0]);
    if (!seconds) return std::nullopt;
    const double scale = is_rate ? 1 / *seconds : *seconds;
    double threads = 1;
    RE2::PartialMatch(re2::StringPiece(log.data(), log.size()), threads_line, &threads);
    const double operations = result->metric == "ss_time"
                                  ? static_cast<double>(result->iterations.back().size())
                                  : operations_in(ended - began, result->values.back() * scale, is_rate);
    return {{{result->benchmark,
              {.unit = is_rate ? Unit::per_second : Unit::seconds, .higher_is_better = is_rate},
              stats::summarize(result->values).mean * scale,
              range_of_seconds(began, ended),
              operations * (is_rate ? 1 : threads)},
             result->metric}};
}

std::vector<Score> read_jmh_scores(const os::TimedOutput& output) {
    constexpr std::string_view first_setting = "# Warmup: ";
    const std::string_view text = output.text;
    std::vector<std::pair<Score, std::string>> with_modes;
    std::map<std::string, int> uses;
    for (size_t at = text.find(first_setting); at != std::string_view::npos;) {
        const size_t next = text.find(first_setting, at + 1);
        if (auto score = read_jmh_score(text.substr(at, next - at), output))
            ++uses[with_modes.emplace_back(std::move(*score)).first.benchmark];
        at = next;
    }
    std::vector<Score> scores;
    for (auto& [score, mode] : with_modes) {
        if (uses[score.benchmark] > 1) score.benchmark += ", " + mode;
        scores.push_back(std::move(score));
    }
    return scores;
}

// It prints each result as soon as it has it, with the time that it took.
std::vector<Score> read_ips_scores(const os::TimedOutput& output) {
    static const RE2 result_line(R"((?m)^(.* i/s .* in +\d+\.\d+)s\r?$)", RE2::Latin1);
    Measurements found;
    if (!read_ips_text(output.text, "the output", found)) return {};
    std::multimap<double, std::pair<double, double>> periods;  // by rate, since a label may have a line of its own
    for (const auto& [offset, line] : match_ends(output.text, result_line)) {
        Measurements of_line;
        const double ended = output.time_of(offset - 1),
                     length = parse_number(line.substr(line.rfind(' ') + 1)).value_or(0);
        if (read_ips_text(line + 's', "the output", of_line))
            periods.insert({of_line.all[0].values[0], {ended - length, ended}});
    }
    std::vector<Score> scores;
    for (const Measurement& result : found.all) {
        Score& score = scores.emplace_back(
            Score{result.benchmark, {.unit = Unit::per_second, .higher_is_better = true}, result.values.front()});
        const auto period = periods.lower_bound(score.value);
        if (period == periods.end() || period->first != score.value) continue;
        const auto [began, ended] = periods.extract(period).mapped();
        score.measured = range_of_seconds(began, ended);
        score.operations = score.value * (ended - began);
    }
    return scores;
}

}  // namespace

std::vector<Score> read_scores(const Plan& plan, const os::TimedOutput& output, const os::TreeState& run) {
    if (plan.score_pattern.empty()) {
        if (!plan.goes_by_scores()) return {};
        const std::vector<Score> scores = read_jmh_scores(output);
        return scores.empty() ? read_ips_scores(output) : scores;
    }
    const std::optional<PatternScore> found = find_pattern_score(plan, output.text);
    if (!found) return {};
    const auto& [kind, value] = *found;
    const double operations = value > 0 ? operations_in(run.last_exit - run.started, value, kind.higher_is_better) : 0;
    return {{.kind = kind, .value = value, .operations = operations}};
}

std::vector<Launch> split_by_benchmark(Launch launch, Experiment& experiment) {
    std::vector<Launch::OfBenchmark> parts = std::exchange(launch.benchmarks, {});
    if (parts.empty()) return {std::move(launch)};
    if (!experiment.metric_was_named) experiment.primary_metric = "score";
    std::vector<Launch> launches;
    for (Launch::OfBenchmark& part : parts) {
        Launch& one = launches.emplace_back(launch);
        const std::string& source = launch.option_set;
        if (!part.name.empty()) {
            const bool says_it_all = source.empty() || part.name.starts_with(source);
            one.option_set = says_it_all ? part.name : fmt::format("{}, {}", part.name, source);
        }
        one.metrics = std::move(part.metrics);
        one.profiled = std::move(part.profiled);
        one.calls = std::move(part.calls);
        part.kind.source = source;
        experiment.add_benchmark(one.option_set, part.kind, launch.variant);
    }
    return launches;
}

}  // namespace perfgap::experiment
