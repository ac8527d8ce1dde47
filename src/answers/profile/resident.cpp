#include "answers/profile/resident.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/units.h"
#include "profile/series.h"
#include "profile/views/memory_ledger.h"

namespace perfgap::answers {
namespace {

using profile::MemoryPart;
using profile::MemoryReading;
using MemoryLedger = std::span<const MemoryReading>;

double seconds_between(int64_t begin, int64_t end) { return static_cast<double>(end - begin) / 1e9; }

report::Cell whole_bytes(double bytes) { return report::bytes(std::llround(bytes)); }

std::string bytes_with_sign(double bytes) { return (bytes < 0 ? "-" : "+") + format_bytes(std::abs(bytes)); }

// The largest first, without trifles.
std::string main_parts(const profile::MemoryBytes& bytes, const std::function<std::string(MemoryPart)>& describe) {
    constexpr size_t most = 3;
    auto parts = recording::all_memory_parts;
    std::ranges::stable_sort(parts, std::greater{}, [&](MemoryPart part) { return std::abs(bytes[part]); });
    std::vector<std::string> words;
    for (const MemoryPart part : std::span(parts).first(most)) {
        if (std::abs(bytes[part]) > 0.1 * std::abs(bytes[parts.front()])) words.push_back(describe(part));
    }
    return fmt::format("{}", fmt::join(words, ", "));
}

std::string growth_sentence(const profile::LateGrowth& growth) {
    const std::string span = format_seconds(growth.seconds);
    const double total = growth.by_part.total();
    if (std::abs(total) < 0.02 * growth.bytes_before)
        return fmt::format("In the last {} it changed by less than 2%.", span);
    return fmt::format("In the last {} it {} by {}: {}.", span, total > 0 ? "grew" : "shrank",
                       format_bytes(std::abs(total)), main_changes(growth.by_part));
}

report::Table parts_table(MemoryLedger ledger, const MemoryReading& middle, const MemoryReading& last) {
    const MemoryReading& peak = profile::peak_of(ledger);
    report::Table table{.key = "memory",
                        .title = "Resident memory",
                        .columns = {{"name", "Part"},
                                    {"peak", "At the peak"},
                                    {"peak_pct", "Share"},
                                    {"first", "At first"},
                                    {"middle", "Halfway"},
                                    {"last", "At the end"}}};
    auto parts = recording::all_memory_parts;
    std::ranges::stable_sort(parts, std::greater{}, [&](MemoryPart part) { return peak.bytes[part]; });
    for (const MemoryPart part : parts) {
        if (std::ranges::all_of(ledger, [&](const MemoryReading& reading) { return reading.bytes[part] == 0; }))
            continue;
        table.rows.push_back({report::text(std::string(words_of(part).name)), whole_bytes(peak.bytes[part]),
                              report::percent(peak.bytes[part] / peak.bytes.total()),
                              whole_bytes(ledger.front().bytes[part]), whole_bytes(middle.bytes[part]),
                              whole_bytes(last.bytes[part])});
    }
    return table;
}

report::Table readings_table(MemoryLedger ledger, int64_t origin) {
    report::Table table{
        .key = "readings", .title = "Over time", .columns = {{"seconds", "Time"}, {"total"}}, .detail = true};
    for (const MemoryPart part : recording::all_memory_parts) {
        std::string key(words_of(part).name);
        std::ranges::replace(key, ' ', '_');
        table.columns.push_back({key, std::string(words_of(part).name)});
    }
    for (const MemoryReading& reading : ledger) {
        auto& row = table.rows.emplace_back(
            std::vector{report::seconds(seconds_between(origin, reading.time)), whole_bytes(reading.bytes.total())});
        for (const double bytes : reading.bytes.amounts) row.push_back(whole_bytes(bytes));
    }
    return table;
}

}  // namespace

std::string main_changes(const profile::MemoryBytes& change) {
    return main_parts(change, [&](MemoryPart part) {
        return fmt::format("{} {}", part == MemoryPart::heap ? "heap" : words_of(part).label,
                           bytes_with_sign(change[part]));
    });
}

report::Figure ledger_figure(MemoryLedger ledger, int64_t origin) {
    constexpr size_t most_points = 1000;
    const double peak = profile::peak_of(ledger).bytes.total();
    report::Curves curves{.unit = Unit::bytes};
    for (const MemoryPart part : recording::all_memory_parts) {
        report::Curves::Line line{std::string(words_of(part).name)};
        for (size_t i = 0; i < ledger.size(); i += 1 + ledger.size() / most_points) {
            line.seconds.push_back(seconds_between(origin, ledger[i].time));
            line.values.push_back(ledger[i].bytes[part]);
        }
        if (std::ranges::max(line.values) > 0.02 * peak) curves.lines.push_back(std::move(line));
    }
    return {"Resident memory", "Parts that stay under 2% of the peak are left out.", std::move(curves)};
}

report::Document resident_memory(const ProfileRequest& request) {
    if (request.files.empty()) throw UsageError("FILE is required; see --help");
    const profile::Profile recorded = request.load(request.files, profile::Lines::not_needed);
    const std::string files = profile::describe_files(request.files);
    if (std::ranges::all_of(recorded.processes, [](const profile::Process& one) { return one.memory.empty(); }))
        throw Error("{} has no ledger of memory; `perfgap record` writes one", files);
    const auto& [from, to] = std::tie(request.filter.from, request.filter.to);
    if (to && from.value_or(0) >= *to) throw UsageError("--from must come before --to");
    const int64_t origin = time_span(recorded).begin;
    const profile::TimeRange span = filtered_span(request.filter, recorded), all;
    const std::vector<MemoryReading> ledger =
        memory_ledger(recorded, {from ? span.begin : all.begin, to ? span.end : all.end});
    if (ledger.empty()) throw Error("{} has no reading of memory between --from and --to", files);

    const MemoryReading &peak = profile::peak_of(ledger), &last = profile::last_of(ledger);
    const MemoryReading& middle = *(
        std::ranges::upper_bound(ledger, std::midpoint(ledger.front().time, last.time), {}, &MemoryReading::time) - 1);
    report::Document document{.title = "perfgap memory " + files, .warnings = recorded.warnings};
    const auto at_peak = [&](MemoryPart part) {
        return fmt::format("{} {}", words_of(part).label, format_bytes(peak.bytes[part]));
    };
    document.headline.push_back(fmt::format(
        "Resident memory peaked at {} after {}: {}.", format_bytes(peak.bytes.total()),
        format_seconds(std::max(seconds_between(origin, peak.time), 0.0)), main_parts(peak.bytes, at_peak)));
    if (const auto growth = late_growth(recorded, ledger)) document.headline.push_back(growth_sentence(*growth));
    document.summary = {{"peak_bytes", "", whole_bytes(peak.bytes.total())},
                        {"last_bytes", "", whole_bytes(last.bytes.total())}};
    document.tables = {parts_table(ledger, middle, last), readings_table(ledger, origin)};
    if (ledger.size() > 1) document.figures.push_back(ledger_figure(ledger, origin));
    return document;
}

}  // namespace perfgap::answers
