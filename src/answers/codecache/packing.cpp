#include "answers/codecache/packing.h"

#include "answers/codecache/change_cells.h"
#include "codecache/bench/code_space.h"
#include "codecache/bench/replay.h"
#include "os/machine.h"

namespace perfgap::answers {
namespace {

bool ran_on_huge_pages(const profile::Runtime& runtime) {
    const auto is_on = [&](const char* flag) {
        return runtime.flags.contains(flag) && runtime.flags.at(flag) == "true";
    };
    return codecache::huge_pages_by_default() ||
           (codecache::huge_pages_on_request() && (is_on("UseTransparentHugePages") || is_on("UseLargePages")));
}

bool excludes_zero(stats::Interval interval) { return interval.low > 0 || interval.high < 0; }

report::Table replay_table(std::span<const codecache::Replay> replays, double alpha) {
    using enum report::Audience;
    report::Table table{
        .key = "replay",
        .title = "Stand-ins for the hot methods, as laid out and packed",
        .note =
            "Stand-ins never wait for data and run only sampled lines, so this is no forecast for the real code: the "
            "intervals cover only the noise of the replay. The control sets two packed copies against each other.",
        .columns = {
            {"calls_in_a_row", "calls in a row"}, {"ns_as_laid_out", "ns as laid out"}, {"ns_packed", "packed"}}};
    add_change_columns(table, alpha);
    table.columns.insert(table.columns.end(), {{"control_pct", "", scripts},
                                               {"control_low_pct", "", scripts},
                                               {"control_high_pct", "", scripts},
                                               {"control", "", people}});
    for (const codecache::Replay& replay : replays) {
        auto& row = table.rows.emplace_back(std::vector{report::count(replay.repeats),
                                                        report::number(replay.seconds_as_laid_out * 1e9),
                                                        report::number(replay.seconds_packed * 1e9)});
        add_change_cells(row, replay.packing, alpha, excludes_zero(replay.packing.interval(alpha)));
        add_change_cells(row, replay.control, alpha, false);
    }
    return table;
}

}  // namespace

void add_replay(const LayoutView& view, report::Document& document) {
    constexpr int rounds = 20;
    const codecache::Script script = script_of(view.layout);
    const bool huge_pages = ran_on_huge_pages(view.profile.processes[index_of(view.layout.hits.process)].runtime);
    const std::vector<codecache::Replay> replays = replay(script, rounds, huge_pages);
    document.tables.push_back(replay_table(replays, view.alpha));
    if (script.left_out > 0) {
        document.warnings.push_back(fmt::format(
            "the replay leaves out {} of the hot methods: they took turns at an address, are under 32 bytes, or lie "
            "beyond its limits of {} methods, {} MiB of code and a span of 2 GiB",
            script.left_out, codecache::most_stand_ins, codecache::most_stand_in_bytes >> 20));
    }
    if (replays.empty()) {
        document.warnings.emplace_back("there is no hot method to replay");
        return;
    }
    const double share = static_cast<double>(script.samples) / static_cast<double>(view.layout.hits.all_samples);
    const auto describe = [&](const codecache::Replay& replay) {
        return fmt::format("{} ({})", format_percent(replay.packing.fraction, true),
                           percent_range(replay.packing.interval(view.alpha)));
    };
    document.headline.push_back(fmt::format(
        "On this CPU, packing changes the time of stand-in code by {} if each call goes somewhere new, and by {} if {} "
        "in a row go to one method. The methods that it stands for took {} of the CPU time.",
        describe(replays.front()), describe(replays.back()), replays.back().repeats, format_percent(share)));
    document.summary.push_back({"replay_cpu", "Replayed on", report::text(os::cpu_model())});
    document.summary.push_back({"replay_huge_pages", "", report::flag(huge_pages)});
    document.summary.push_back({"replayed_pct", "", report::percent(share)});
}

report::Table suggestions_table(std::span<const codecache::Suggestion> suggestions) {
    report::Table table{
        .key = "suggestions",
        .title = "Options of this JVM that change the layout",
        .note = "Any of them can also make a program slower. --write-plan writes a plan that tests them.",
        .columns = {{"name"}, {"options"}, {"effect"}}};
    for (const auto& [name, options, effect] : suggestions) {
        table.rows.push_back({report::text(name), report::text(options), report::text(effect)});
    }
    return table;
}

}  // namespace perfgap::answers
