#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/views/flat.h"

namespace perfgap::profile {

// Patterns are RE2's and match anywhere in a name.
struct Filter {
    std::optional<std::string> thread;
    std::optional<double> from, to;     // seconds since the recording's start
    std::vector<std::string> include;   // each must match a frame of the stack
    std::vector<std::string> exclude;   // none may
    std::optional<Grouping> folded_by;  // see fold_stacks; the patterns see the stacks as they were

    bool drops_samples() const { return thread || from || to || !include.empty() || !exclude.empty(); }
};

// Drops the samples that do not pass, and says in the profile's warnings if that is all of them.
void apply_filter(const Filter& filter, Profile& profile);

// From the first sample of any event to just past the last.
std::optional<TimeRange> span_of_samples(const Profile& profile);

// Some tools' files give only sums.
bool has_times(const Profile& profile);

// From the recording's start to just past its end, whatever was filtered out. Where a file tells neither, its first and
// last samples stand for them.
TimeRange time_span(const Profile& profile);

// The part of that span which passes the filter.
TimeRange filtered_span(const Filter& filter, const Profile& profile);

}  // namespace perfgap::profile
