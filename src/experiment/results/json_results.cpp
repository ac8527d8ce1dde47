#include <re2/re2.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "experiment/results/jmh.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {
namespace {

// In sample mode each iteration is a histogram of [value, count].
std::vector<std::vector<double>> forks_of(const nlohmann::json& metric, size_t& left_out) {
    std::vector<std::vector<double>> forks;
    const bool has_histograms = metric.contains("rawDataHistogram");
    for (const auto& fork : metric.at(has_histograms ? "rawDataHistogram" : "rawData")) {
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

void read_jmh_json(const nlohmann::json& results, const std::string& file, Measurements& into) {
    size_t left_out = 0;
    for (const auto& result : results) {
        JmhBenchmark benchmark{result.at("benchmark"), result.at("mode"), result.value("threads", 1)};
        const nlohmann::json parameters = result.value("params", nlohmann::json::object());
        for (const auto& [name, value] : parameters.items())
            benchmark.parameters[name] = value.is_string() ? value.get<std::string>() : value.dump();
        const auto add = [&](const std::string& secondary, const nlohmann::json& metric) {
            Measurement measurement =
                jmh_measurement(benchmark, secondary, metric.at("scoreUnit"), forks_of(metric, left_out));
            // In sample mode the score weighs iterations by their calls, so there it may differ.
            const bool has_plain_score =
                secondary.empty() && benchmark.mode != "sample" && metric.at("score").is_number();
            if (has_plain_score &&
                std::abs(metric.at("score").get<double>() / stats::summarize(measurement.values).mean - 1) > 0.005) {
                into.warnings.push_back(
                    fmt::format("{}: the score of {} is not the mean of its rawData, which is what counts here", file,
                                measurement.benchmark));
            }
            // JMH leaves out a fork that failed, and still exits with 0.
            if (const size_t forks = result.value("forks", 0U);
                secondary.empty() && measurement.values.size() < forks) {
                into.add_failure(fmt::format("{} has only {} of the {} forks of {}", file, measurement.values.size(),
                                             forks, measurement.benchmark));
            }
            add_jmh_measurement(std::move(measurement), into);
        };
        add("", result.at("primaryMetric"));
        const nlohmann::json secondaries = result.value("secondaryMetrics", nlohmann::json::object());
        for (const auto& [name, metric] : secondaries.items()) add(name, metric);
    }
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

bool read_json_results(std::string_view text, const std::string& file, Measurements& into) {
    static const RE2 opening(R"(\s*(\[\s*[{\]]|\{\s*["}]))");
    if (re2::StringPiece start(text.data(), text.size()); !RE2::Consume(&start, opening)) return false;
    try {
        // Copying a value recurses, so depth is limited.
        const auto document = nlohmann::json::parse(text, [&](int depth, auto, auto&) {
            if (depth > 100) throw Error("{} is nested more than 100 deep", file);
            return true;
        });
        if (document.is_array()) {
            read_jmh_json(document, file, into);
        } else {
            read_hyperfine(document.at("results"), file, into);
        }
    } catch (const nlohmann::json::exception& error) {
        const std::string_view cause = error.what();
        throw Error("{} is not JMH's or hyperfine's JSON: {}", file, cause.substr(cause.find("] ") + 2));
    }
    return true;
}

}  // namespace perfgap::experiment
