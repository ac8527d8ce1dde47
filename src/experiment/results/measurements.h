#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/redact.h"
#include "experiment/verdicts/gate.h"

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
    double step = 0;                              // of the last digit that was written; 0 where all are there
    size_t missing = 0;                           // launches that have no value
    size_t failed = 0;                            // launches that failed, and are not among the values
};

// A metric's name without letter case and word separators, so that "Compile ms" matches "compile_ms".
std::string metric_key(std::string_view metric);

struct Measurements {
    std::vector<Measurement> all;
    std::map<std::pair<std::string, std::string>, size_t> places;  // in `all`, by benchmark and metric_key
    std::vector<std::string> warnings;
    std::vector<Obstacle> obstacles;
    double worst_error_share = 0;  // of a launch's requests
    bool benchmarks_are_commands = false;
    std::shared_ptr<Redactor> redactor = std::make_shared<Redactor>();  // for those commands

    // Adds to the measurement of that benchmark and metric, in its unit.
    void add(Measurement measurement);
    // Both warn, and keep a gate from passing.
    void add_failure(const std::string& clause);
    void add_gap(const std::string& clause);
};

enum class DecimalMark { point, comma };

struct ReadOptions {
    std::optional<DecimalMark> decimal_mark;  // unset, it is taken from the file, and an ambiguous file is refused
    std::shared_ptr<Redactor> redactor = std::make_shared<Redactor>();  // so that a command has one name on both sides
};

// The launches of all the files together. A file counts once, however often it is named or copied.
Measurements read_measurements(const std::vector<std::string>& files, const ReadOptions& options);

// For one file that holds several commands: the first is A, and each of the others is compared with it.
std::vector<Series> match_commands(const Measurements& measurements);

// One series for each measurement that both sides have. The others are named in `warnings`.
std::vector<Series> match_measurements(const Measurements& a, const Measurements& b,
                                       std::vector<std::string>& warnings);

// What failed or is missing, for a gate on the primary ones among `matched`.
std::vector<Obstacle> obstacles_in(const Measurements& a, const Measurements& b, std::span<const Series> matched);

}  // namespace perfgap::experiment
