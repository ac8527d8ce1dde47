#include "experiment/verdicts/differences.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace perfgap::experiment {
namespace {

// A side has several values where it starts several JVMs, or ran on several machines.
using Values = std::set<std::string>;

struct SideSettings {
    std::map<std::string, Values> identity, flags;
};

SideSettings settings_of(const Experiment& experiment, const std::string& variant, const std::string& option_set) {
    SideSettings settings;
    for (const Launch& launch : experiment.launches) {
        // Sampling changes some flags, and the verdict did not come from such launches.
        if (launch.variant != variant || launch.option_set != option_set || launch.metrics.empty()) continue;
        for (const Jvm& jvm : launch.jvms) {
            settings.identity["vm"].insert(jvm.runtime.name);
            settings.identity["version"].insert(jvm.runtime.version);
            settings.identity["collector"].insert(jvm.runtime.collector);
            settings.identity["processors"].insert(std::to_string(jvm.runtime.processors));
            for (const auto& [flag, value] : jvm.runtime.flags) settings.flags[flag].insert(value);
        }
    }
    return settings;
}

std::string joined(const Values& values) { return fmt::format("{}", fmt::join(values, ", ")); }

}  // namespace

std::vector<Setting> differing_settings(const Experiment& experiment, const Pairing& pairing) {
    SideSettings a = settings_of(experiment, pairing.a, pairing.option_set);
    SideSettings b = settings_of(experiment, pairing.b, pairing.option_set);
    std::vector<Setting> settings;
    if (a.identity.empty() || b.identity.empty()) return settings;
    for (const char* name : {"vm", "version", "collector", "processors"}) {
        if (a.identity[name] != b.identity[name])
            settings.push_back({name, joined(a.identity[name]), joined(b.identity[name])});
    }
    const bool same_version = a.identity["version"] == b.identity["version"];
    for (const auto& [flag, values] : b.flags) a.flags.try_emplace(flag);
    for (const auto& [flag, of_a] : a.flags) {
        const Values& of_b = b.flags[flag];
        if (of_a == of_b || (!same_version && (of_a.empty() || of_b.empty()))) continue;
        const std::string& name = flag;
        const auto names_it = [&](const Variant& variant) { return variant.command.find(name) != std::string::npos; };
        settings.push_back(
            {flag, joined(of_a), joined(of_b), true, std::ranges::any_of(experiment.variants, names_it)});
    }
    std::ranges::stable_partition(settings,
                                  [](const Setting& setting) { return !setting.is_flag || setting.is_given; });
    return settings;
}

}  // namespace perfgap::experiment
