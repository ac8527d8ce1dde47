#include "answers/comparison/conditions.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "answers/comparison/verdicts.h"
#include "profile/openj9.h"

namespace perfgap::answers {
namespace {

using experiment::Doubt;
using experiment::Experiment;
using experiment::Launch;

std::string side_of(const Launch& launch) {
    return launch.option_set.empty() ? launch.variant : fmt::format("{} [{}]", launch.variant, launch.option_set);
}

// Null for what a note or the verdict says.
const char* meaning_of(Doubt doubt) {
    switch (doubt) {
        case Doubt::never_settled:
            return "never settled during warm-up, so they may not show steady speed; allow a longer warm-up";
        case Doubt::load_generator_saturated:
            return "were limited by the load generator, not by the server, which hides gaps in throughput; give it "
                   "more threads or CPUs, or go by cpu_per_op";
        case Doubt::build_unused:
            return "ran no class or Ruby file of the revision's own build; name the program by a relative path";
        case Doubt::too_many_errors:
            return "had too many errors to be valid, and their blocks were left out";
        default:
            return nullptr;
    }
}

// Such as "-Xmx16m (A: -Xmx1g)". Empty if neither side has any.
std::string contrast(const std::vector<std::string>& of_a, const std::vector<std::string>& of_b, const std::string& a) {
    const auto listed = [](const std::vector<std::string>& words) {
        constexpr size_t most = 4;
        return fmt::format("{}{}", fmt::join(std::span(words).first(std::min(most, words.size())), " "),
                           words.size() > most ? " ..." : "");
    };
    if (of_b.empty()) return of_a.empty() ? "" : "no " + listed(of_a);
    return of_a.empty() ? listed(of_b) : fmt::format("{} ({}: {})", listed(of_b), a, listed(of_a));
}

Path within_run_directory(const Path& recording) { return recording.parent_path().filename() / recording.filename(); }

}  // namespace

RuntimeWords runtime_words(const Experiment& experiment) {
    std::map<std::string_view, std::string_view> words;
    for (const Launch& launch : experiment.launches) {
        for (const experiment::Jvm& jvm : launch.jvms) words.emplace(jvm.runtime.kind().one, jvm.runtime.kind().many);
    }
    if (words.empty()) return {"JVM", "JVMs"};
    return words.size() > 1 ? RuntimeWords{"runtime", "runtimes"}
                            : RuntimeWords{words.begin()->first, words.begin()->second};
}

std::string settings_sentence(const experiment::Differences& differences, const experiment::Pairing& pairing,
                              RuntimeWords words) {
    const experiment::CommandDifference& commands = differences.commands;
    std::vector<std::string> named{contrast(commands.options_a, commands.options_b, pairing.a)};
    std::erase(named, "");
    // Most flags that differ only follow from the options, the version or the collector.
    constexpr size_t most_flags = 3;
    const auto flags = static_cast<size_t>(std::ranges::count_if(differences.settings, &experiment::Setting::is_flag));
    const bool flags_follow = !named.empty() || flags < differences.settings.size();
    size_t flags_named = 0;
    for (const experiment::Setting& setting : differences.settings) {
        if (setting.is_flag && (flags_follow || flags_named == most_flags)) continue;
        flags_named += setting.is_flag ? 1 : 0;
        named.push_back(fmt::format("{} {} ({}: {})", setting.name, setting.b.empty() ? "unset" : setting.b, pairing.a,
                                    setting.a.empty() ? "unset" : setting.a));
    }
    if (const size_t left = flags - flags_named; left > 0 && !flags_follow)
        named.push_back(fmt::format("{} more changed flag{}", left, left == 1 ? "" : "s"));
    std::vector<std::string> sentences;
    if (!named.empty())
        sentences.push_back(fmt::format("{}'s {} has {}.", pairing.b, words.one, fmt::join(named, ", ")));
    if (const std::string inputs = contrast(commands.inputs_a, commands.inputs_b, pairing.a); !inputs.empty())
        sentences.push_back(fmt::format("{}'s command has {}.", pairing.b, inputs));
    return fmt::format("{}", fmt::join(sentences, " "));
}

report::Table settings_table(const experiment::Differences& differences, const experiment::Pairing& pairing,
                             RuntimeWords words) {
    report::Table table{.key = "differences",
                        .title = fmt::format("What differs between the {}", words.many),
                        .columns = {{"setting"}, {"benchmark"}, {"a", pairing.a}, {"b", pairing.b}},
                        .default_limit = 12};
    const auto add = [&](const std::string& name, const std::string& a, const std::string& b) {
        if (a != b)
            table.rows.push_back({report::text(name), report::text(pairing.name), report::text(a), report::text(b)});
    };
    add("options", fmt::format("{}", fmt::join(differences.commands.options_a, " ")),
        fmt::format("{}", fmt::join(differences.commands.options_b, " ")));
    for (const experiment::Setting& setting : differences.settings) add(setting.name, setting.a, setting.b);
    return table;
}

report::Table variants_table(const Experiment& experiment) {
    report::Table table{.key = "variants",
                        .title = "Variants",
                        .columns = {{"name"}, {"command"}, {"jvm", std::string(runtime_words(experiment).one)}}};
    for (const experiment::Variant& variant : experiment.variants) {
        std::set<std::string> jvms;
        for (const Launch& launch : experiment.launches) {
            if (launch.variant != variant.name) continue;
            for (const experiment::Jvm& jvm : launch.jvms)
                jvms.insert(jvm.runtime.version + (jvm.runtime.kind().is_jvm ? " " + jvm.runtime.collector : ""));
        }
        table.rows.push_back({report::text(variant.name), report::text(variant.command),
                              report::text(fmt::format("{}", fmt::join(jvms, ", ")))});
    }
    return table;
}

report::Table cold_starts_table(const Experiment& experiment) {
    const std::string& metric = experiment.primary_metric;
    report::Table table{
        .key = "cold_starts",
        .title = "Cold starts, set apart",
        .note = "These launches filled OpenJ9's shared class cache. Each is one run, with no interval.",
        .columns = {{"variant"}, {"filled", "of the cache added"}, {"cold", metric}, {"warm", "when warm"}}};
    const auto is_timed = [&](const Launch& launch) { return launch.metrics.contains(metric); };
    const Unit unit = experiment::traits_of(metric).unit;
    for (const Launch& cold : experiment.launches) {
        if (!cold.discarded || !profile::is_cold_start(cold.shared_cache_filled) || !is_timed(cold)) continue;
        double sum = 0, runs = 0;
        for (const Launch& launch : experiment.launches) {
            if (!counts(launch) || !is_timed(launch) || side_of(launch) != side_of(cold)) continue;
            if (profile::is_cold_start(launch.shared_cache_filled)) continue;
            sum += launch.metrics.at(metric);
            ++runs;
        }
        table.rows.push_back({report::text(side_of(cold)), report::percent(cold.shared_cache_filled),
                              quantity(cold.metrics.at(metric), unit),
                              runs > 0 ? quantity(sum / runs, unit) : report::Cell{}});
    }
    return table;
}

report::Table launches_table(const Experiment& experiment) {
    report::Table table{.key = "launches",
                        .title = "Launches",
                        .columns = {{"block"},
                                    {"variant"},
                                    {"started"},
                                    {"value", experiment.primary_metric},
                                    {"counted"},
                                    {"profiled"},
                                    {"load_average", "load"},
                                    {"cpu", "CPU"},
                                    {"recording", "", report::Audience::scripts}},
                        .detail = true};
    const Unit unit = experiment::traits_of(experiment.primary_metric).unit;
    for (const Launch& launch : experiment.launches) {
        const auto value = launch.metrics.find(experiment.primary_metric);
        table.rows.push_back(
            {report::count(launch.block), report::text(side_of(launch)), report::text(launch.started),
             value == launch.metrics.end() ? report::Cell{} : quantity(value->second, unit),
             report::flag(counts(launch)), report::flag(launch.profiled.has_value()),
             report::number(launch.load_average),
             report::text(fmt::format("{} x {}", launch.machine.cpus, launch.machine.cpu)),
             launch.profiled ? report::text(within_run_directory(launch.profiled->recording)) : report::Cell{}});
    }
    return table;
}

std::optional<report::Figure> warm_up_figure(const Experiment& experiment) {
    report::Curves curves;
    for (const Launch& launch : experiment.launches) {
        if (launch.load.empty() || launch.discarded) continue;
        report::Curves::Line& line = curves.lines.emplace_back(report::Curves::Line{.group = side_of(launch)});
        for (const experiment::LoadPoint& point : launch.load) {
            line.seconds.push_back(point.seconds);
            line.values.push_back(point.throughput);
        }
    }
    if (curves.lines.empty()) return std::nullopt;
    std::ranges::stable_sort(curves.lines, {}, &report::Curves::Line::group);
    return report::Figure{"Warm-up", "Requests a second since the server was ready; one line per launch.",
                          std::move(curves)};
}

std::vector<std::string> doubt_warnings(const Experiment& experiment) {
    std::map<std::string, int> launches, cold;
    std::map<std::pair<std::string, std::string>, int> doubted;
    for (const Launch& launch : experiment.launches) {
        if (launch.discarded) continue;
        ++launches[side_of(launch)];
        if (profile::is_cold_start(launch.shared_cache_filled)) ++cold[side_of(launch)];
        for (const Doubt doubt : launch.doubts) {
            if (const char* meaning = meaning_of(doubt)) ++doubted[{meaning, side_of(launch)}];
        }
        for (const std::string& sign : launch.failure_signs) ++doubted[{"ran into " + sign, side_of(launch)}];
    }
    std::vector<std::string> warnings;
    warnings.reserve(doubted.size() + cold.size());
    for (const auto& [key, count] : doubted) {
        warnings.push_back(
            fmt::format("{} of {} launches of {} {}", count, launches[key.second], key.second, key.first));
    }
    for (const auto& [side, count] : cold) {
        warnings.push_back(fmt::format("{} of {} launches of {} were cold starts, which filled a shared class cache",
                                       count, launches[side], side));
    }
    return warnings;
}

}  // namespace perfgap::answers
