#include "experiment/experiment.h"

#include <algorithm>

#include "base/text.h"

namespace perfgap::experiment {

const std::string& Experiment::source_of(const std::string& option_set) const {
    const auto found = benchmarks.find(option_set);
    return found != benchmarks.end() ? found->second.source : option_set;
}

void Experiment::add_benchmark(const std::string& name, const Benchmark& kind, const std::string& side) {
    benchmarks.try_emplace(name, kind).first->second.sides.insert(side);
    if (!benchmarks.contains(kind.source)) std::erase(option_sets, kind.source);
    if (std::ranges::count(option_sets, name) == 0) option_sets.push_back(name);
}

void Experiment::name_metrics(std::string_view list) {
    const std::vector<std::string_view> names = split(list, ',');
    primary_metric = trim(names.front());
    more_metrics.clear();
    for (const std::string_view name : std::span(names).subspan(1)) more_metrics.emplace_back(trim(name));
    metric_was_named = true;
}

}  // namespace perfgap::experiment
