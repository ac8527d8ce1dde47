#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "experiment/judgement.h"

// Results that other tools measured.
namespace perfgap::experiment {

struct Measurement {
    std::string benchmark;  // empty where the file holds only one
    std::string metric;
    MetricTraits traits;
    std::vector<double> values;                   // one per launch
    std::string unit;                             // such as "ns/op"; empty where the file does not say or `traits` do
    bool is_score = false;                        // the tool's own main result
    std::vector<std::vector<double>> iterations;  // by launch, where the file has them
};

// A metric's name without letter case and word separators, so that "Compile ms" matches "compile_ms".
std::string metric_key(std::string_view metric);

struct Measurements {
    std::vector<Measurement> all;
    std::map<std::pair<std::string, std::string>, size_t> places;  // in `all`, by benchmark and metric_key
    std::vector<std::string> warnings;
    bool benchmarks_are_commands = false;

    // Adds to the measurement of that benchmark and metric, in its unit.
    void add(Measurement measurement);
};

enum class DecimalMark { point, comma };

struct ReadOptions {
    std::optional<DecimalMark> decimal_mark;  // unset, it is taken from the file, and an ambiguous file is refused
};

// The launches of all the files together.
Measurements read_measurements(const std::vector<std::string>& files, const ReadOptions& options);

// For one file that holds several commands: the first is A, and each of the others is compared with it.
std::vector<Series> match_commands(const Measurements& measurements);

// One series for each measurement that both sides have. The others are named in `warnings`.
std::vector<Series> match_measurements(const Measurements& a, const Measurements& b,
                                       std::vector<std::string>& warnings);

}  // namespace perfgap::experiment
