#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "experiment/verdicts/judgement.h"

// Finds the commit at which a gap came in, in a line of commits that it knows only by their places.
namespace perfgap::experiment {

// These give nothing where a commit does not build or run.
struct Probes {
    std::function<std::optional<double>(size_t place)> launch;
    std::function<std::optional<Judgement>(size_t before, size_t after)> compare;
    // After each launch.
    std::function<void(size_t place, size_t likeliest, double probability)> progress = [](size_t, size_t, double) {};
    std::function<double()> launches_per_build = [] { return 0.0; };
};

struct Sighting {
    enum State { good, bad, skipped, unknown } state = unknown;
    std::vector<double> values;
    double probability = 0;  // that the gap came with it
};

struct Step {
    size_t before = 0, after = 0;  // those between were skipped
    Judgement judgement;
    double probability = 0;
    double share = 0;         // of the whole gap
    bool is_partial = false;  // it is clearly less than the whole
};

struct Search {
    std::optional<Step> step;         // none if the gap came in many small steps
    std::vector<Sighting> sightings;  // by place
};

// `ends` compares the first place with the last, and shows a gap.
Search search_line(size_t places, const Judgement& ends, const Probes& probes);

// The part of the gap in `whole` that `part` shows, which is negative if it goes the other way.
double share_of_gap(const Judgement& part, const Judgement& whole);

}  // namespace perfgap::experiment
