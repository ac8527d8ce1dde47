#include "experiment/verdicts/differences.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

namespace perfgap::experiment {
namespace {

// A side has several values where it starts several JVMs, or ran on several machines.
using Values = std::set<std::string>;

struct SideSettings {
    std::map<std::string, Values> identity, flags;
    bool is_jvm = false;
};

SideSettings settings_of(std::span<const profile::Runtime> runtimes) {
    SideSettings settings;
    for (const profile::Runtime& runtime : runtimes) {
        settings.identity["vm"].insert(runtime.name);
        settings.identity["version"].insert(runtime.version);
        settings.identity["collector"].insert(runtime.collector);
        settings.identity["processors"].insert(std::to_string(runtime.processors));
        settings.is_jvm = runtime.kind().is_jvm;
        for (const auto& [flag, value] : runtime.flags) {
            // Versions differ in whether such a flag has a sign.
            const bool is_all_ones = value == "18446744073709551615" || value == "4294967295";
            settings.flags[flag].insert(is_all_ones ? "-1" : value);
        }
    }
    return settings;
}

SideSettings settings_of(const Experiment& experiment, const std::string& variant, const std::string& option_set) {
    std::vector<profile::Runtime> runtimes;
    for (const Launch& launch : experiment.launches) {
        // Sampling changes some flags, and the verdict did not come from such launches.
        if (launch.variant != variant || launch.option_set != option_set || !launch.was_timed()) continue;
        for (const Jvm& jvm : launch.jvms) {
            if (std::ranges::count(runtimes, jvm.runtime) == 0) runtimes.push_back(jvm.runtime);
        }
    }
    return settings_of(runtimes);
}

std::string joined(const Values& values) { return fmt::format("{}", fmt::join(values, ", ")); }

bool have_a_value_in_common(const Values& a, const Values& b) { return std::ranges::find_first_of(a, b) != a.end(); }

const std::string& command_of(const Experiment& experiment, const std::string& variant) {
    return std::ranges::find(experiment.variants, variant, &Variant::name)->command;
}

std::vector<Setting> differing_settings(SideSettings& a, SideSettings& b, const std::string& commands) {
    std::vector<Setting> settings;
    for (const char* name : {"vm", "version", "collector", "processors"}) {
        if (a.identity[name] != b.identity[name])
            settings.push_back({name, joined(a.identity[name]), joined(b.identity[name])});
    }
    const bool same_version = a.identity["version"] == b.identity["version"];
    for (const auto& [flag, values] : b.flags) a.flags.try_emplace(flag);
    for (const auto& [flag, of_a] : a.flags) {
        const Values& of_b = b.flags[flag];
        const bool is_given = commands.find(flag) != std::string::npos;
        // A flag that varies within a side is set by chance, as when two JVMs race for a file.
        if (is_given ? of_a == of_b : have_a_value_in_common(of_a, of_b)) continue;
        if (!same_version && (of_a.empty() || of_b.empty())) continue;
        settings.push_back({flag, joined(of_a), joined(of_b), true, is_given});
    }
    std::ranges::stable_partition(settings,
                                  [](const Setting& setting) { return !setting.is_flag || setting.is_given; });
    return settings;
}

std::string runtime_as_cause(SideSettings& a, SideSettings& b) {
    if (a.identity["version"] == b.identity["version"] && a.identity["vm"] == b.identity["vm"]) return "";
    if (a.identity["vm"] != b.identity["vm"] && a.is_jvm && b.is_jvm) return joined(b.identity["vm"]);
    std::string version = joined(b.identity["version"]);
    static const RE2 build(R"(\+[\w.+~-]*)");
    RE2::GlobalReplace(&version, build, "");
    return (b.is_jvm ? "JDK " : "Ruby ") + version;
}

// For commands that hide their options, as in a script. Flags that hold paths follow from where the code lies.
std::string setting_as_cause(const std::vector<Setting>& settings, bool is_jvm) {
    static const RE2 plain_value(R"(true|false|-?[\d.]+)");
    for (const Setting& setting : settings) {
        if (!setting.is_flag) return setting.b + " " + setting.name;
        if (!RE2::FullMatch(setting.b, plain_value) || setting.name.starts_with("Perf")) continue;
        if (!is_jvm) return setting.name + "=" + setting.b;
        if (setting.b != "true" && setting.b != "false") return fmt::format("-XX:{}={}", setting.name, setting.b);
        return fmt::format("-XX:{}{}", setting.b == "true" ? '+' : '-', setting.name);
    }
    return "";
}

}  // namespace

Differences differences_of(const Experiment& experiment, const Pairing& pairing) {
    const std::string &command_a = command_of(experiment, pairing.a), &command_b = command_of(experiment, pairing.b);
    SideSettings a = settings_of(experiment, pairing.a, pairing.option_set);
    SideSettings b = settings_of(experiment, pairing.b, pairing.option_set);
    if (a.identity.empty() || b.identity.empty()) return {};
    Differences found{compare_commands(command_a, command_b), differing_settings(a, b, command_a + " " + command_b)};

    std::vector<std::string> words = found.commands.options_b;
    if (const std::string runtime = runtime_as_cause(a, b); !runtime.empty()) words.insert(words.begin(), runtime);
    if (words.empty() && !found.commands.options_a.empty()) {
        words = found.commands.options_a;
        words.insert(words.begin(), "no");
    }
    found.cause = words.empty() ? setting_as_cause(found.settings, b.is_jvm) : fmt::format("{}", fmt::join(words, " "));
    return found;
}

Differences differences_of(std::span<const profile::Runtime> a, std::span<const profile::Runtime> b) {
    SideSettings of_a = settings_of(a), of_b = settings_of(b);
    if (a.empty() || b.empty()) return {};
    Differences found{.settings = differing_settings(of_a, of_b, ""), .cause = runtime_as_cause(of_a, of_b)};
    std::erase_if(found.settings,
                  [](const Setting& setting) { return setting.is_flag || setting.name == "processors"; });
    if (found.cause.empty()) found.cause = setting_as_cause(found.settings, of_b.is_jvm);
    return found;
}

}  // namespace perfgap::experiment
