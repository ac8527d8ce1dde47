// benchmark-ips and Ruby's own Benchmark. Each output is one launch.

#include <re2/re2.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/lines.h"
#include "base/text.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {
namespace {

Measurement ips_measurement(std::string label, double rate, double step = 0) {
    return {.benchmark = std::move(label),
            .metric = "throughput",
            .traits = traits_of("throughput"),
            .values = {rate},
            .is_score = true,
            .step = step};
}

// A script often repeats its labels for other inputs, so a repeat is no second launch.
class Labels {
public:
    std::string unique(const std::string& label) {
        const int use = ++uses_[label];
        has_repeats_ = has_repeats_ || use > 1;
        return use == 1 ? label : fmt::format("{} ({})", label, use);
    }

    void warn(const std::string& file, Measurements& into) const {
        if (!has_repeats_) return;
        into.warnings.push_back(file +
                                " repeats its labels, and each repeat is compared on its own; give each launch a file");
    }

private:
    std::map<std::string, int> uses_;
    bool has_repeats_ = false;
};

}  // namespace

bool read_ips_json(const nlohmann::json& results, Measurements& into) {
    if (!results.is_array() || results.empty() || !results[0].contains("ips")) return false;
    for (const auto& result : results)
        into.add(ips_measurement(std::string(trim(result.at("name").get<std::string>())), result.at("ips")));
    return true;
}

bool read_ips_text(std::string_view text, const std::string& file, Measurements& into) {
    static const RE2 result(
        R"(\s*(?:(.*?)\s+)??(\d+[.,]\d+)([kMBTQ]?)\s*(?:\(\S*\s*[\d.,]+%\))?\s+i/s\s+(?:\(.*/i\)\s+)?-\s+\d[\d.]*[kMBTQ]?(?:\s+in\s.*)?\s*)",
        RE2::Latin1);
    if (text.find(" i/s ") == std::string_view::npos) return false;
    Labels labels;
    std::vector<Measurement> block;  // of one `Benchmark.ips`
    size_t read = 0;
    const auto end_block = [&] {
        for (Measurement& measurement : std::exchange(block, {})) {
            measurement.benchmark = labels.unique(measurement.benchmark);
            into.add(std::move(measurement));
            ++read;
        }
    };
    std::string_view previous;
    for_each_line(text, [&](std::string_view line, size_t) {
        std::string label, number, suffix;
        if (line.find("Calculating ---") != std::string_view::npos) end_block();
        if (RE2::FullMatch({line.data(), line.size()}, result, &label, &number, &suffix)) {
            if (label.empty()) label = trim(previous);  // a long one has a line of its own
            const double scale = suffix.empty() ? 1 : std::pow(1000, std::string_view("kMBTQ").find(suffix) + 1);
            // With `iterations`, the last counts, as in its own comparison.
            std::erase_if(block, [&](const Measurement& earlier) { return earlier.benchmark == label; });
            block.push_back(
                ips_measurement(label, csv::parse_ungrouped(number) * scale, csv::ungrouped_step_of(number) * scale));
        }
        if (!trim(line).empty()) previous = line;
    });
    end_block();
    labels.warn(file, into);
    return read > 0;
}

bool read_ruby_benchmark(std::string_view text, const std::string& file, Measurements& into) {
    static const RE2 result(R"((.*?)\s*\d+\.\d{6}\s+\d+\.\d{6}\s+(\d+\.\d{6})\s+\(\s*(\d+\.\d{6})\)\s*)", RE2::Latin1);
    static const RE2 any(R"(\d\.\d{6}\s+\(\s*\d+\.\d{6}\))", RE2::Latin1);
    if (!RE2::PartialMatch({text.data(), text.size()}, any)) return false;
    Labels labels;
    bool is_rehearsal = false, in_table = false, found = false;
    for_each_line(text, [&](std::string_view line, size_t) {
        if (line.starts_with("Rehearsal -")) is_rehearsal = true;
        if (line.find("-- total: ") != std::string_view::npos) is_rehearsal = false;
        in_table = in_table || trim(line).starts_with("user ");
        std::string label;
        double cpu = 0, wall = 0;
        // Rows such as ">total:" are computed from the others.
        if (is_rehearsal || !RE2::FullMatch({line.data(), line.size()}, result, &label, &cpu, &wall) ||
            label.starts_with('>'))
            return;
        // Bare lines of `Benchmark.measure` are like one number a line.
        label = in_table || !label.empty() ? labels.unique(std::string(trim(label))) : "";
        for (const auto& [metric, value] : {std::pair("wall", wall), {"cpu", cpu}}) {
            into.add({.benchmark = label,
                      .metric = metric,
                      .traits = traits_of(metric),
                      .values = {value},
                      .is_score = std::string_view(metric) == "wall",
                      .step = 1e-6});
        }
        found = true;
    });
    labels.warn(file, into);
    return found;
}

}  // namespace perfgap::experiment
