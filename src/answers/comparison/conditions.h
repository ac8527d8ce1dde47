#pragma once

#include <optional>
#include <span>

#include "experiment/verdicts/differences.h"
#include "report/document.h"

// What was run, on what, and what casts doubt on it.
namespace perfgap::answers {

struct RuntimeWords {
    std::string_view one, many;
};
// What to call that which the launches ran on.
RuntimeWords runtime_words(const experiment::Experiment& experiment);

std::string settings_sentence(const experiment::Differences& differences, const experiment::Pairing& pairing,
                              RuntimeWords words);
report::Table settings_table(const experiment::Differences& differences, const experiment::Pairing& pairing,
                             RuntimeWords words);
report::Table variants_table(const experiment::Experiment& experiment);
// The launches that filled OpenJ9's shared class cache and were set apart, beside those that count. No rows if none.
report::Table cold_starts_table(const experiment::Experiment& experiment);

report::Table launches_table(const experiment::Experiment& experiment);
std::optional<report::Figure> warm_up_figure(const experiment::Experiment& experiment);
std::vector<std::string> doubt_warnings(const experiment::Experiment& experiment);

}  // namespace perfgap::answers
