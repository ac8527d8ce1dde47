#include <re2/re2.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/other_formats.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/results/jmh.h"
#include "experiment/results/request_log.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {
namespace {

// In sample mode each iteration is a histogram of [value, count].
std::vector<std::vector<double>> forks_of(const nlohmann::json& metric, size_t& left_out) {
    std::vector<std::vector<double>> forks;
    const bool has_histograms = metric.contains("rawDataHistogram");
    for (const auto& fork : metric.value(has_histograms ? "rawDataHistogram" : "rawData", nlohmann::json::array())) {
        std::vector<double>& iterations = forks.emplace_back();
        for (const auto& iteration : fork) {
            double sum = 0, count = 0;
            for (const auto& bin : has_histograms ? iteration : nlohmann::json::array({{iteration, 1}})) {
                if (!bin.at(0).is_number()) continue;  // JMH writes "NaN"
                sum += bin.at(0).get<double>() * bin.at(1).get<double>();
                count += bin.at(1).get<double>();
            }
            if (count > 0) iterations.push_back(sum / count);
            left_out += count > 0 ? 0 : 1;
        }
    }
    return forks;
}

// There are no iterations if JMH was told to leave them out, nor for a profiler that reports once for a fork.
void fall_back_on_score(const nlohmann::json& metric, JmhResults& results) {
    const bool has_none = std::ranges::all_of(results.forks, &std::vector<double>::empty);
    if (has_none && metric.at("score").is_number()) results.forks = {{metric["score"].get<double>()}};
}

void check_forks(const nlohmann::json& result, const JmhBenchmark& benchmark, const JmhResults& score,
                 const std::string& file, Measurements& into) {
    std::vector<double> means;
    for (const std::vector<double>& fork : score.forks) {
        if (!fork.empty()) means.push_back(stats::summarize(fork).mean);
    }
    // In sample mode the score weighs iterations by their calls, so there it may differ.
    const auto& stated = result["primaryMetric"].at("score");
    if (benchmark.mode != "sample" && stated.is_number() &&
        std::abs(stated.get<double>() / stats::summarize(means).mean - 1) > 0.005) {
        into.warnings.push_back(
            fmt::format("{}: the score of {} is not the mean of its rawData, which is what counts here", file,
                        jmh_label(benchmark)));
    }
    // JMH leaves out a fork that failed, and still exits with 0.
    if (const size_t forks = result.value("forks", 0U); means.size() < forks) {
        into.add_failure(
            fmt::format("{} has only {} of the {} forks of {}", file, means.size(), forks, jmh_label(benchmark)));
    }
}

void read_jmh_json(const nlohmann::json& results, const std::string& file, Measurements& into) {
    bool has_only_scores = false;
    size_t left_out = 0;
    for (const auto& result : results) {
        JmhBenchmark benchmark{result.at("benchmark"), result.at("mode"), result.value("threads", 1)};
        const nlohmann::json parameters = result.value("params", nlohmann::json::object());
        for (const auto& [name, value] : parameters.items())
            benchmark.parameters[name] = value.is_string() ? value.get<std::string>() : value.dump();
        const auto& primary = result.at("primaryMetric");
        std::map<std::string, JmhResults> all{{"", {primary.at("scoreUnit"), forks_of(primary, left_out)}}};
        if (!all[""].forks.empty()) check_forks(result, benchmark, all[""], file, into);
        has_only_scores = has_only_scores || all[""].forks.empty();
        fall_back_on_score(primary, all[""]);
        const nlohmann::json secondaries = result.value("secondaryMetrics", nlohmann::json::object());
        for (const auto& [name, metric] : secondaries.items()) {
            all[name] = {metric.at("scoreUnit"), forks_of(metric, left_out)};
            fall_back_on_score(metric, all[name]);
        }
        add_jmh_results(benchmark, std::move(all), into);
    }
    if (has_only_scores) into.warnings.push_back(jmh_summary_warning(file));
    if (left_out > 0) into.warnings.push_back(fmt::format("{}: {} iterations have no value", file, left_out));
}

void read_hyperfine(const nlohmann::json& results, const std::string& file, Measurements& into) {
    into.benchmarks_are_commands = true;
    std::map<std::string, int> uses;
    for (const auto& result : results) {
        // A file of one command is compared with the other side's, whatever that is.
        std::string command = results.size() == 1 ? "" : result.at("command").get<std::string>();
        into.redactor->learn(private_parts_of_command(command));
        command = into.redactor->command(command);
        if (const int use = ++uses[command]; use > 1) command += fmt::format(" ({})", use);
        Measurement wall{.benchmark = command, .metric = "wall", .traits = traits_of("wall"), .is_score = true};
        const auto& times = result.at("times");
        const auto exit_codes = result.value("exit_codes", nlohmann::json::array());
        for (size_t run = 0; run < times.size(); ++run) {
            if (run >= exit_codes.size() || exit_codes[run] == 0) wall.values.push_back(times.at(run));
        }
        wall.failed = times.size() - wall.values.size();
        if (wall.failed > 0)
            into.add_failure(fmt::format("{} of the {} runs in {} failed", wall.failed, times.size(), file));
        into.add(std::move(wall));
    }
}

}  // namespace

nlohmann::json parse_json(std::string_view text, const std::string& file) {
    constexpr size_t largest = size_t{256} << 20;
    if (text.size() > largest) throw Error("{} is larger than the limit of {} for JSON", file, format_bytes(largest));
    // Copying a value recurses, so depth is limited.
    return nlohmann::json::parse(text, [&](int depth, auto, auto&) {
        if (depth > 100) throw Error("{} is nested more than 100 deep", file);
        return true;
    });
}

bool read_json_results(std::string_view text, const std::string& file, Measurements& into) {
    static const RE2 opening(R"(\s*(\[\s*[{\]]|\{\s*["}]))");
    if (re2::StringPiece start(text.data(), text.size()); !RE2::Consume(&start, opening)) return false;
    try {
        const auto document = parse_json(text, file);
        if (const auto load = read_load_json(document)) {
            add_load_result(*load, file, into);
        } else if (!document.is_array()) {
            read_hyperfine(document.at("results"), file, into);
        } else if (!read_ips_json(document, into)) {
            read_jmh_json(document, file, into);
        }
    } catch (const nlohmann::json::exception& error) {
        refuse_by_name(text, file);
        const std::string_view cause = error.what();
        throw Error("{} is not the JSON of JMH, hyperfine, benchmark-ips, k6 or oha: {}", file,
                    cause.substr(cause.find("] ") + 2));
    }
    return true;
}

}  // namespace perfgap::experiment
