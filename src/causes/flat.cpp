#include "causes/flat.h"

#include <algorithm>
#include <cmath>

#include "profile/attribution.h"

namespace perfgap::causes {

bool is_flat(const Evidence& evidence) {
    return std::ranges::all_of(evidence.costs.nodes, [](const auto& node) { return node.caller == 0; });
}

std::vector<Cause> flat_causes(const Round& round, const Question& question) {
    const profile::Attribution attribution = attribute(round.evidence.costs, round.ruler, question.alpha);
    std::map<std::string, Cause> modules;
    for (const profile::Part& module : attribution.modules) {
        if (!module.difference.significant || attribution.modules.size() == 1) continue;
        modules[module.name] = {
            .name = module.name, .scope = Scope::runtime_part, .kind = question.kind, .difference = module.difference};
        modules[module.name].anatomy.unlisted = module.unlisted_delta;
    }
    std::vector<Cause> causes;
    for (const profile::Part& symbol : attribution.symbols) {
        if (!symbol.difference.significant) continue;
        const stats::Estimate& delta = symbol.difference.delta;
        const auto module = modules.find(symbol.module);
        const bool is_large = !question.gap_is_shown || std::abs(delta.value / question.gap.value) > 0.15;
        if (module != modules.end() && !is_large) {
            module->second.places.push_back({symbol.name, delta.value});
            continue;
        }
        causes.push_back({.name = symbol.name, .kind = question.kind, .difference = symbol.difference});
        causes.back().anatomy.replaces = symbol.moved_from;
        if (module == modules.end()) continue;
        module->second.difference.delta.value -= delta.value;
        module->second.anatomy.is_rest = true;
    }
    for (auto& [name, module] : modules) {
        std::ranges::stable_sort(module.places, std::greater{},
                                 [](const Share& place) { return std::abs(place.delta); });
        if (module.difference.delta.p_value() < question.alpha) causes.push_back(std::move(module));
    }
    return causes;
}

}  // namespace perfgap::causes
