#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "experiment/results/csv_cells.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {

bool read_go_benchmarks(std::string_view text, const std::string& file, Measurements& into) {
    static const RE2 result(R"(Benchmark([^\sa-z]\S*)?\s+\d+((?:\s+[-+]?[\d.]+(?:e[-+]?\d+)?\s+\S+)+)\s*)");
    static const RE2 setting(R"(([a-z][^\s:A-Z]*):\s+(.*?)\s*)"), value_and_unit(R"(\s+(\S+)\s+(\S+))");
    static const RE2 direction(R"(Unit\s+(\S+)\s+(?:.*\s)?better=(higher|lower)(?:\s.*)?)");
    static const RE2 mark(R"(Benchmark\S*[ \t]+\d+[ \t]+[-+\d.])", RE2::Latin1);
    if (!RE2::PartialMatch({text.data(), text.size()}, mark)) return false;
    const std::vector<std::string_view> lines = split_lines(text);
    std::string key, value, name, measured;

    // A setting that changes within the file, such as the package, is a part of what a benchmark is.
    std::map<std::string, std::set<std::string>> values_of;
    std::map<std::string, bool> higher_is_better;  // by unit
    for (const std::string_view line : lines) {
        if (RE2::FullMatch(std::string(line), setting, &key, &value)) values_of[key].insert(value);
        if (RE2::FullMatch(std::string(line), direction, &key, &value)) higher_is_better[key] = value == "higher";
    }
    std::map<std::string, std::string> settings;
    size_t read = 0, unread = 0;
    for (const std::string_view line : lines) {
        if (RE2::FullMatch(std::string(line), setting, &key, &value) && values_of[key].size() > 1)
            settings[key] = value;
        if (!RE2::FullMatch(std::string(trim(line)), result, &name, &measured)) {
            unread += line.starts_with("Benchmark") && line.find_first_of(" \t") != std::string_view::npos ? 1 : 0;
            continue;
        }
        ++read;
        for (const auto& [varying, current] : settings) name += fmt::format(" {}={}", varying, current);
        re2::StringPiece rest(measured);
        for (std::string number, unit; RE2::Consume(&rest, value_and_unit, &number, &unit);) {
            const bool is_time = unit == "ns/op";
            const std::string metric = is_time ? "time" : unit;
            const bool higher = higher_is_better.try_emplace(unit, unit.ends_with("/s")).first->second;
            into.add({name,
                      metric,
                      {metric, Unit::number, higher, is_time},
                      {csv::parse_ungrouped(number)},
                      unit,
                      is_time,
                      {},
                      csv::ungrouped_step_of(number)});
        }
    }
    if (read > 0 && unread > 0)
        into.warnings.push_back(fmt::format("{}: {} benchmark lines have no readable result", file, unread));
    const auto is_failure = [](std::string_view line) {
        return line.starts_with("FAIL") || line.find("--- FAIL") != std::string_view::npos;
    };
    if (read > 0 && std::ranges::any_of(lines, is_failure))
        into.add_failure(fmt::format("a benchmark in {} failed", file));
    return read > 0;
}

}  // namespace perfgap::experiment
