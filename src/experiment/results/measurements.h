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
    std::vector<double> values;  // one per launch
};

// A metric's name without letter case and word separators, so that "Compile ms" matches "compile_ms".
std::string metric_key(std::string_view metric);

struct Measurements {
    std::vector<Measurement> all;
    std::map<std::pair<std::string, std::string>, size_t> places;  // in `all`, by benchmark and metric_key
    std::vector<std::string> warnings;

    // Adds to the measurement of that benchmark and metric.
    void add(Measurement measurement);
};

enum class DecimalMark { point, comma };

struct ReadOptions {
    std::optional<DecimalMark> decimal_mark;  // unset, it is taken from the file, and an ambiguous file is refused
};

// The launches of all the files together.
Measurements read_measurements(const std::vector<std::string>& files, const ReadOptions& options);

// One series for each measurement that both sides have. The others are named in `warnings`.
std::vector<Series> match_measurements(const Measurements& a, const Measurements& b,
                                       std::vector<std::string>& warnings);

}  // namespace perfgap::experiment
