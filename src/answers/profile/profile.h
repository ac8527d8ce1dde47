#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "answers/presentation.h"
#include "profile/series.h"
#include "profile/views/flat.h"

// Answers about one event of one profile.
namespace perfgap::answers {

struct ProfileRequest {
    std::vector<std::string> files;
    profile::Loader load = profile::load_profiles;
    std::string event;  // empty for `cpu`, or else the first that the file has
    profile::Filter filter;
    bool with_idle = false;      // of `wall`
    std::optional<int> min_age;  // of live objects
    std::optional<double> confidence;
    Presentation presentation;
};

struct TopRequest : ProfileRequest {
    profile::Grouping by = profile::Grouping::symbol;
};

// As requests and tables name them.
inline constexpr auto grouping_names = std::to_array<std::pair<std::string_view, profile::Grouping>>({
    {"symbol", profile::Grouping::symbol},
    {"own", profile::Grouping::own},
    {"gem", profile::Grouping::gem},
    {"line", profile::Grouping::line},
    {"class", profile::Grouping::type},
    {"package", profile::Grouping::package},
    {"tier", profile::Grouping::tier},
    {"module", profile::Grouping::module},
    {"thread", profile::Grouping::thread},
    {"process", profile::Grouping::process},
});

report::Document top(const TopRequest& request);
report::Document callers(const ProfileRequest& request, const std::string& wanted);
report::Document flame(const ProfileRequest& request);
report::Document timeline(const ProfileRequest& request);
class HeapDump;
// `dump` may be null.
report::Document likely_leaks(const ProfileRequest& request, HeapDump* dump);

}  // namespace perfgap::answers
