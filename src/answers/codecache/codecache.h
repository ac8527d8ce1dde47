#pragma once

#include <functional>
#include <optional>
#include <string>

#include "answers/presentation.h"
#include "codecache/advice.h"
#include "codecache/bench/grid.h"
#include "codecache/front_end.h"
#include "profile/views/filter.h"

namespace perfgap::answers {

struct LayoutRequest {
    std::optional<int> process;  // the busiest if empty
    profile::Filter filter;
    bool replay = false;
    bool wants_suggestions = false;  // even if the layout is good
    std::optional<double> confidence;
    Presentation presentation;
};

// What the CPU's counters showed while a running JVM was recorded.
struct FrontEndReading {
    codecache::FrontEndRates rates;
    std::string why_none;
};

struct LayoutAnswer {
    report::Document document;
    std::vector<codecache::Suggestion> suggestions;
};

// Where the hot compiled code lies. `source` names the profile.
LayoutAnswer code_layout(profile::Profile profile, const std::string& source,
                         const std::optional<FrontEndReading>& front_end, const LayoutRequest& request);

struct GridRequest {
    codecache::Grid grid;
    std::optional<int> rounds;
    bool jvm = false;
    std::optional<double> confidence;
    Presentation presentation;
};

// Measures what scattered code costs on this CPU. `progress` gets the share that is done.
report::Document scatter_costs(const GridRequest& request, const std::function<void(double)>& progress);

}  // namespace perfgap::answers
