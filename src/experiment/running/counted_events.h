#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiment/experiment.h"
#include "os/counters/counters.h"

// Perf events as metrics.
namespace perfgap::experiment {

// From a list with commas between, or `none`. Throws if an event is unknown or unavailable.
std::vector<os::PerfEvent> parse_counters(const std::string& list);

// The presets, where they are there and counting them costs next to nothing.
std::vector<os::PerfEvent> default_counters();

// `operations` is for servers, whose counts are given per operation. Adds a note where counts are missing or estimated.
void add_counted_metrics(Launch& launch, const std::vector<os::PerfEvent>& events,
                         const std::vector<os::EventCount>& counts, std::optional<double> operations = {});

std::vector<std::string> counted_metric_names(const std::vector<os::PerfEvent>& events, bool server);

}  // namespace perfgap::experiment
