#include "experiment/results/output_patterns.h"

#include <re2/re2.h>

#include "base/units.h"

namespace perfgap::experiment {

std::vector<std::string> all_matches(const std::string& text, const std::string& pattern) {
    const RE2 compiled("(?m)" + pattern);
    std::vector<std::string> matches;
    std::string group;
    re2::StringPiece rest(text);
    for (size_t before = rest.size(); RE2::FindAndConsume(&rest, compiled, &group); before = rest.size()) {
        matches.push_back(group);
        if (rest.size() == before) break;
    }
    return matches;
}

std::optional<double> last_number(const std::string& text, const std::string& pattern) {
    const auto matches = all_matches(text, pattern);
    return matches.empty() ? std::nullopt : parse_number(matches.back());
}

std::optional<double> last_duration(const std::string& text, const std::string& pattern, const std::string& unit) {
    const auto matches = all_matches(text, pattern);
    if (matches.empty()) return std::nullopt;
    const double seconds = parse_seconds(matches.back() + unit);
    return seconds > 0 ? std::optional(seconds) : std::nullopt;
}

double sum_of(const std::string& text, const std::string& pattern) {
    double sum = 0;
    for (const std::string& match : all_matches(text, pattern)) sum += parse_number(match).value_or(0);
    return sum;
}

}  // namespace perfgap::experiment
