#pragma once

#include <optional>
#include <string>

#include "answers/profile/profile.h"
#include "profile/series.h"

// What `top`, `callers`, `flame` and `leaks` share.
namespace perfgap::answers {

// How much of a tally people see: nothing, its share, or all.
enum class Detail { none, brief, full };

// The columns of one tally: its samples, its weight, and its share with an interval.
struct TallyColumns {
    std::string key;
    std::string title;  // of the share
    Detail detail = Detail::full;
};

// One event of a profile.
class ProfileView {
public:
    explicit ProfileView(const ProfileRequest& request, profile::Lines lines = profile::Lines::not_needed);
    ProfileView(const ProfileView&) = delete;

    const profile::Profile& profile() const { return profile_; }
    profile::Samples samples() const { return samples_; }
    const std::string& event() const { return event_; }
    const ProfileRequest& request() const { return request_; }
    bool in_bytes() const { return unit_of(profile_, event_) == Unit::bytes; }
    bool is_of_memory() const { return in_bytes() && profile::weighs_bytes(event_); }
    // Of a perf event, or of another tool's samples that tell no time.
    bool is_of_counter() const { return unit_of(profile_, event_) == Unit::number && !profile::has_class(event_); }
    uint32_t min_age() const { return min_age_; }
    double z() const { return z_; }
    std::string interval_title() const;  // "95% CI"

    // The heaviest first.
    std::vector<profile::FlatRow> rows(profile::Grouping grouping) const;

    // With the title, the totals and the profile's warnings.
    report::Document new_document(std::string_view command) const;

    void add_columns(report::Table& table, const TallyColumns& tally) const;
    void add_cells(std::vector<report::Cell>& row, const TallyColumns& tally, const profile::SampleTally& part,
                   const profile::SampleTally& base) const;

    std::string describe_share(const profile::SampleTally& part) const;  // "12.3% (11.0 to 13.7)"
    std::string describe_whole() const;                                  // "1,234 samples (12.3 s of CPU)"

    report::Table flat_table(std::span<const profile::FlatRow> rows, const std::string& group, bool with_total) const;
    // `symbol_table` is the key of the table that the page replaces when its reader narrows the time or the threads.
    report::Figure flame_graph(std::string_view symbol_table = "") const;

private:
    // Null unless the weights are those that the event has in a recording.
    const recording::EventKind* kind() const {
        return unit_of(profile_, event_) == unit_of(profile::Profile{}, event_) ? recording::kind_of(event_) : nullptr;
    }
    bool in_seconds() const { return unit_of(profile_, event_) == Unit::seconds; }
    bool weights_are_counts() const { return !in_seconds() && whole_.weight == static_cast<double>(whole_.samples); }
    std::string weight_key() const { return in_seconds() ? "seconds" : (in_bytes() ? "bytes" : "weight"); }
    std::string weight_title() const;
    report::Cell weight_cell(double weight) const;

    ProfileView(const ProfileRequest& request, profile::ShownProfile shown);

    const ProfileRequest& request_;
    double idle_seconds_;
    profile::Profile profile_;
    std::string event_;
    uint32_t min_age_;
    profile::Samples samples_;
    profile::SampleTally whole_;
    double confidence_;
    double z_;
};

}  // namespace perfgap::answers
