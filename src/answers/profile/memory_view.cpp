#include "answers/profile/memory_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/java_names.h"
#include "base/units.h"
#include "profile/load.h"
#include "profile/matching.h"
#include "profile/views/held.h"

namespace perfgap::answers {
namespace {

using profile::WeightEstimate;

std::vector<profile::Sample> weighed_by_objects(profile::Samples samples) {
    std::vector<profile::Sample> copies(samples.begin(), samples.end());
    for (profile::Sample& sample : copies) sample.weight = sample.objects;
    return copies;
}

// Then the totals of whole processes are no measure of the samples.
bool is_filtered(const ProfileView& view) {
    const profile::Filter& filter = view.request().filter;
    return filter.thread || filter.from || filter.to || !filter.include.empty() || !filter.exclude.empty();
}

bool is_of_allocations(const ProfileView& view) {
    return view.event() == profile::events::alloc || view.event() == profile::events::malloc;
}

bool is_native(const ProfileView& view) {
    return view.event() == profile::events::malloc || view.event() == name_of(recording::Event::unfreed);
}

// From the first process's start to the last one's end. 0 where a rate makes no sense or is unknown.
double allocating_seconds(const ProfileView& view) {
    const profile::Filter& filter = view.request().filter;
    if (!is_of_allocations(view) || filter.from || filter.to) return 0;
    double first = std::numeric_limits<double>::infinity(), last = 0;
    for (const profile::Process& process : view.profile().processes) {
        if (process.counters.empty() || !process.counters.back().totals.contains("elapsed")) continue;
        const double end = static_cast<double>(process.counters.back().time) / 1e9;
        first = std::min(first, end - process.counters.back().totals.at("elapsed"));
        last = std::max(last, end);
    }
    return std::max(last - first, 0.0);
}

report::Cell rate_cell(double amount, double seconds, std::string (*format)(double)) {
    return seconds > 0 ? report::Cell{amount / seconds, format(amount / seconds) + "/s"} : report::Cell{};
}

// A source that counts no objects leaves their cells empty.
std::array<report::Cell, 3> amount_cells(const WeightEstimate& amount, report::Cell (*cell)(int64_t),
                                         bool known = true) {
    if (!known) return {};
    return {cell(std::llround(amount.value)), cell(std::llround(amount.low)), cell(std::llround(amount.high))};
}

bool has_sizes_at_birth(const ProfileView& view) {
    return view.event() == profile::events::alloc &&
           std::ranges::any_of(view.profile().processes, [](const profile::Process& process) {
               return !process.counters.empty() && process.runtime.kind().id == recording::RuntimeId::ruby;
           });
}

// To have taken every object makes a sum exact only if their sizes are.
std::string describe_bytes_reach(const ProfileView& view, const WeightEstimate& bytes) {
    if (bytes.value > 0 && bytes.low == bytes.high) {
        if (has_sizes_at_birth(view)) return "at birth";
        if (view.event() == name_of(recording::Event::classes)) return "roughly";
    }
    return describe_reach(bytes);
}

// Start-up and each thread's first allocation buffer account for some of a difference.
bool is_explained(const WeightEstimate& estimate, double counted) {
    const double slack = std::max(0.02 * counted, 32.0 * (1 << 20));
    return counted > estimate.low - slack && counted < estimate.high + slack;
}

void add_unfreed_total(const ProfileView& view, report::Document& document) {
    if (view.profile().snapshots.empty()) return;
    const std::vector<profile::Sample> unfreed = held_at_end(view.profile(), recording::Event::unfreed);
    const WeightEstimate bytes = profile::amount_of(profile::tally_of(unfreed), view.z());
    document.summary.push_back({"unfreed_bytes", "", report::bytes(std::llround(bytes.value))});
    if (bytes.value == 0) return;
    document.headline.push_back(fmt::format("Of that, {} ({}) was never freed; see -e unfreed.",
                                            format_bytes(bytes.value), describe_reach(bytes)));
}

void add_allocation_totals(const ProfileView& view, report::Document& document, const WeightEstimate& estimate,
                           double objects) {
    const double bytes = estimate.value;
    const double seconds = allocating_seconds(view);
    document.summary.insert(document.summary.end(),
                            {{"bytes_per_s", "", rate_cell(bytes, seconds, format_bytes)},
                             {"objects_per_s", "", rate_cell(objects, seconds, format_number)}});
    if (seconds > 0) document.headline.back() += fmt::format(" That is {}/s.", format_bytes(bytes / seconds));
    if (is_filtered(view)) return;
    if (is_native(view)) return add_unfreed_total(view, document);
    const profile::Counters counters = profile::counters_within(view.profile(), {});
    if (const auto made = counters.find("allocated_objects");
        made != counters.end() && made->second > 0 && !counters.contains("allocated")) {
        document.summary.push_back({"ruby_allocated_objects", "", report::count(std::llround(made->second))});
        document.headline.push_back(fmt::format("Ruby itself counted {} objects; the estimate differs by {}.",
                                                report::count(std::llround(made->second)).shown,
                                                format_percent(objects / made->second - 1, true)));
    } else if (const auto counted = counters.find("allocated"); counted != counters.end() && counted->second > 0) {
        document.summary.push_back({"jvm_allocated_bytes", "", report::bytes(std::llround(counted->second))});
        document.headline.push_back(fmt::format("The JVM itself counted {}; the estimate differs by {}.",
                                                format_bytes(counted->second),
                                                format_percent(bytes / counted->second - 1, true)));
        if (is_explained(estimate, counted->second)) return;
        document.warnings.emplace_back(
            "the estimate differs from the JVM's count by more than sampling explains, so sites may be off by more "
            "than their intervals say; the samplers of JDKs before 25 miss some allocations");
    }
}

void add_live_totals(const ProfileView& view, report::Document& document) {
    std::map<profile::ProcessId, const profile::LiveSnapshot*> last;
    for (const profile::LiveSnapshot& snapshot : view.profile().snapshots) last[snapshot.process] = &snapshot;
    if (last.empty() || is_filtered(view)) return;
    double younger = 0;
    for (const auto& [process, snapshot] : last) {
        younger += snapshot->younger_bytes;
        for (const profile::Sample& sample : snapshot->samples)
            younger += sample.age < view.min_age() ? sample.weight : 0;
    }
    document.summary.insert(document.summary.end(), {{"min_age", "", report::count(view.min_age())},
                                                     {"younger_bytes", "", report::bytes(std::llround(younger))}});
    if (younger == 0) return;
    document.headline.push_back(
        fmt::format("Left out: {} younger than age {}, which may be garbage.", format_bytes(younger), view.min_age()));
}

}  // namespace

std::string describe_reach(const WeightEstimate& amount) {
    if (amount.value == 0) return "";
    if (amount.low == amount.high) return "exact";
    const double below = 1 - amount.low / amount.value, above = amount.high / amount.value - 1;
    if (above < 0.1) return "±" + format_percent(above);
    return fmt::format("-{:.0f}% +{:.0f}%", below * 100, above * 100);
}

void add_memory_totals(const ProfileView& view, report::Document& document) {
    const WeightEstimate bytes = profile::amount_of(profile::tally_of(view.samples()), view.z());
    const WeightEstimate objects = profile::amount_of(profile::tally_of(weighed_by_objects(view.samples())), view.z());
    const auto byte_cells = amount_cells(bytes, report::bytes);
    const auto object_cells = amount_cells(objects, report::count, objects.value > 0 || bytes.value == 0);
    document.summary.insert(document.summary.end(), {{"bytes_low", "", byte_cells[1]},
                                                     {"bytes_high", "", byte_cells[2]},
                                                     {"objects", "", object_cells[0]},
                                                     {"objects_low", "", object_cells[1]},
                                                     {"objects_high", "", object_cells[2]}});
    const bool allocated = is_of_allocations(view);
    const char* held = is_native(view) ? "Never freed" : "Live";
    std::string sentence = fmt::format("{}: {}", allocated ? "Allocated" : held, byte_cells[0].shown);
    if (bytes.value > 0) sentence += fmt::format(" ({})", describe_bytes_reach(view, bytes));
    if (objects.value > 0)
        sentence += fmt::format(" in {} {} ({})", object_cells[0].shown, is_native(view) ? "native blocks" : "objects",
                                describe_reach(objects));
    document.headline.push_back(sentence + '.');
    if (view.event() == profile::events::live) add_live_totals(view, document);
    if (allocated) add_allocation_totals(view, document, bytes, objects.value);
    if (has_sizes_at_birth(view)) {
        document.closing.emplace_back(
            "Ruby's objects count with their size at birth. What a string, array or hash grows by later is missing "
            "here; -e malloc has it, and -e live for those that stay.");
    }
}

void name_own_allocator(const ProfileView& view, report::Document& document) {
    const auto is_in_jdk = [&](const profile::Sample& sample) {
        const profile::Profile& profile = view.profile();
        return sample.stack != profile::StackId::empty &&
               is_of_jdk(profile.names[profile.frame(profile.node(sample.stack).frame).symbol]);
    };
    if (!is_native(view) && std::ranges::none_of(view.samples(), is_in_jdk)) return;
    const std::vector<profile::FlatRow> rows = view.rows(profile::Grouping::own);
    std::set<std::string_view> own;
    for (const profile::Frame& frame : view.profile().frames) {
        const std::string& symbol = view.profile().names[frame.symbol];
        if (profile::is_own_method(symbol, frame.kind)) own.insert(symbol);
    }
    const auto first = std::ranges::find_if(rows, [&](const profile::FlatRow& row) { return own.contains(row.name); });
    if (first == rows.end() || first->self.empty()) return;
    const WeightEstimate bytes = profile::amount_of(first->self, view.z());
    document.headline.push_back(fmt::format("With what {} allocates for it, {} has the most: {} ({}); see --by own.",
                                            is_native(view) ? "native code" : "the JDK", first->name,
                                            format_bytes(bytes.value), describe_reach(bytes)));
}

report::Table memory_table(const ProfileView& view, profile::Grouping grouping, const std::string& group) {
    using enum report::Audience;
    const double seconds = allocating_seconds(view), whole = profile::tally_of(view.samples()).weight;
    report::Table table{.key = "rows",
                        .title = "By " + group,
                        .columns = {{"name", "Name"},
                                    {"samples", "Samples", scripts},
                                    {"bytes", "Bytes"},
                                    {"bytes_low", "", scripts},
                                    {"bytes_high", "", scripts},
                                    {"", view.interval_title(), people},
                                    {"bytes_pct", "Share"},
                                    {"objects", is_native(view) ? "Blocks" : "Objects"},
                                    {"objects_low", "", scripts},
                                    {"objects_high", "", scripts},
                                    {"", view.interval_title(), people},
                                    {"bytes_per_s", "Rate", seconds > 0 ? everyone : scripts},
                                    {"objects_per_s", "", scripts},
                                    {"total_bytes", "", scripts}}};
    std::map<std::string, profile::SampleTally> objects_by_name;
    for (const profile::FlatRow& row :
         profile::flat_table(view.profile(), weighed_by_objects(view.samples()), grouping)) {
        objects_by_name[row.name] += row.self;
    }
    std::vector<profile::FlatRow> rows = view.rows(grouping);
    std::erase_if(rows, [](const profile::FlatRow& row) { return row.self.empty(); });
    const size_t built = std::min(rows.size(), view.request().presentation.rows_needed(table));
    table.rows_not_built = rows.size() - built;
    table.rows.reserve(built);
    for (const profile::FlatRow& row : std::span(rows).first(built)) {
        const WeightEstimate bytes = profile::amount_of(row.self, view.z());
        const WeightEstimate objects = profile::amount_of(objects_by_name[row.name], view.z());
        const auto [b, b_low, b_high] = amount_cells(bytes, report::bytes);
        const auto [n, n_low, n_high] = amount_cells(objects, report::count, objects.value > 0);
        table.rows.push_back({report::text(row.name), report::count(row.self.samples), b, b_low, b_high,
                              report::text(describe_bytes_reach(view, bytes), report::Tone::muted),
                              report::percent(whole > 0 ? bytes.value / whole : 0), n, n_low, n_high,
                              report::text(describe_reach(objects), report::Tone::muted),
                              rate_cell(bytes.value, seconds, format_bytes),
                              rate_cell(objects.value, objects.value > 0 ? seconds : 0, format_number),
                              report::bytes(std::llround(row.total.weight))});
    }
    return table;
}

}  // namespace perfgap::answers
