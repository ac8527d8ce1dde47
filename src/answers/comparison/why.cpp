#include "answers/comparison/why.h"

#include <algorithm>

namespace perfgap::answers {
namespace {

// Whether CPU time moved enough to be a part of the answer.
bool cpu_matters(const causes::Question& question, const AttributionView& attribution) {
    return question.gap_is_shown && question.kind == causes::Kind::cpu && question.basis <= causes::Basis::elapsed &&
           attribution.total_change.value / question.gap.value > 0.25;
}

}  // namespace

report::Document why_section(const CausesView& causes, const AttributionView& attribution,
                             const std::vector<profile::EventChange>* changes, bool with_figures) {
    report::Document section = causes_section(causes);
    // Only where the causes leave the reader without an answer do the other instruments speak.
    if (causes.covered_share() < 0.5 && causes.question.basis != causes::Basis::memory) {
        std::vector<std::string> hints{cpu_matters(causes.question, attribution) ? module_sentence(attribution) : ""};
        if (changes != nullptr)
            std::ranges::move(
                event_sentences(attribution, *changes, causes.per, causes.question.basis != causes::Basis::elapsed),
                std::back_inserter(hints));
        std::erase(hints, "");
        section.closing.insert(section.closing.begin(), hints.begin(), hints.end());
    }
    report::Document details = attribution_section(attribution, changes, causes.per, with_figures);
    // The first table is the one that CSV gives.
    section.tables.insert(section.tables.begin(), details.tables.begin(), details.tables.end());
    section.figures = std::move(details.figures);
    for (report::Table& table : section.tables) table.detail = true;
    return section;
}

}  // namespace perfgap::answers
