#include "experiment/scores/pattern_score.h"

#include <re2/re2.h>

#include <array>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/results/csv_cells.h"
#include "experiment/verdicts/metrics.h"

namespace perfgap::experiment {
namespace {

struct PrintedNumber {
    std::string before, digits, after;  // all of one line
};

// Where the group cuts a number in two and the pattern does not ask for that, the number is taken whole.
std::optional<PrintedNumber> last_printed(const std::string& text, const std::string& pattern) {
    const RE2 compiled("(?m)" + pattern);
    std::array<re2::StringPiece, 2> next, last;
    for (size_t at = 0; at <= text.size() && compiled.Match(text, at, text.size(), RE2::UNANCHORED, next.data(), 2);) {
        at = next[0].data() - text.data() + std::max<size_t>(next[0].size(), 1);
        if (std::string_view(next[1].data(), next[1].size()).find_first_of("0123456789") != std::string::npos)
            last = next;
    }
    const auto& [match, group] = last;
    if (group.empty()) return std::nullopt;
    const size_t begin = group.data() - text.data(), end = begin + group.size();
    const size_t line = begin == 0 ? 0 : text.rfind('\n', begin - 1) + 1;
    const size_t line_end = std::min(text.find('\n', end), text.size());
    const size_t from = match.begin() == group.begin() ? line : begin, to = match.end() == group.end() ? line_end : end;

    static const RE2 number(R"(((?:\B-)?(?:\d+(?:[.,'_]\d+)*|\B\.\d+)(?:[eE][-+]?\d+)?))", RE2::Latin1);
    re2::StringPiece rest(text.data() + from, to - from), found;
    while (RE2::FindAndConsume(&rest, number, &found)) {
        const size_t first = found.data() - text.data(), after = first + found.size();
        if (after > begin && first >= line)
            return {{text.substr(line, first - line), std::string(found), text.substr(after, line_end - after)}};
    }
    return std::nullopt;
}

double value_of(std::string digits) {
    std::erase(digits, '_');
    if (const auto value = csv::parse_cell(digits, DecimalMark::point)) return *value;
    // After "0,987" the next launch may print "1,002", which would pass for a thousand.
    static const RE2 like_thousands(R"(-?\d+,\d{3})");
    const auto value = csv::parse_cell(digits, DecimalMark::comma);
    if (value && !RE2::FullMatch(digits, like_thousands)) return *value;
    throw UsageError(
        "the score '{:.40}' can be read in several ways; print it with a decimal point, or let the pattern match the "
        "comma beside the number",
        digits);
}

PatternScore with_unit(const PrintedNumber& number) {
    static const std::string time =
        "((?:[num]|\xc2\xb5|\xce\xbc)?s(?:ecs?)?|(?:nano|micro|milli)(?:s|seconds?)|seconds?|min(?:s|utes?)?|hours?)"
        "\\b";
    static const RE2 in_parts(R"(^((?:\d+ ?(?:h|min|m) ?)+[\d.]+ ?s)\b)", RE2::Latin1),
        duration("(?i)^[ \t]*" + time, RE2::Latin1),
        rate("(?i)^[ \t]*(?:[a-z]+ ?){0,2}(?:/ ?|per )" + time, RE2::Latin1),
        size(R"(^[ \t]*([kKMG]i?B)\b)", RE2::Latin1), multiple(R"(^[ \t]*([kKMG])(?:\b|ops))", RE2::Latin1);
    std::string unit;
    if (RE2::PartialMatch(number.digits + number.after, in_parts, &unit))
        return {{.unit = Unit::seconds}, parse_seconds(unit)};
    PatternScore score{.value = value_of(number.digits)};
    if (RE2::PartialMatch(number.after, duration, &unit))
        return {{.unit = Unit::seconds}, score.value * seconds_in(unit).value_or(1)};
    if (RE2::PartialMatch(number.after, size, &unit))
        score = {{.unit = Unit::bytes}, score.value * static_cast<double>(parse_bytes("1" + unit))};
    if (RE2::PartialMatch(number.after, multiple, &unit))
        score.value *= std::pow(1000, std::string_view("kmg").find(to_lower(unit)) + 1);
    if (RE2::PartialMatch(number.after, rate, &unit))
        score = {{.unit = Unit::per_second}, score.value / seconds_in(unit).value_or(1)};
    return score;
}

// By its unit, or else the words of the pattern, or else those between it and the numbers beside it.
bool is_higher_better(const std::string& pattern, const PrintedNumber& number, Unit unit) {
    if (unit == Unit::seconds || unit == Unit::bytes) return false;
    static const RE2 syntax(R"(\\[A-Za-z]|\[[^\]]*\])"),
        earlier(R"(^.*\b\d(?:[\d.,]*\d)?(?:[^,;|:]*[,;|]| ?[num]?s\b)?)", RE2::Latin1),
        later(R"((?:[,;|]|\b\d).*$)", RE2::Latin1);
    std::string words = pattern, before = number.before, after = number.after;
    RE2::GlobalReplace(&words, syntax, " ");
    RE2::Replace(&before, earlier, "");
    RE2::Replace(&after, later, "");
    const std::string beside = before + ' ' + after;
    for (const std::string& clue : {unit == Unit::per_second ? beside : words, beside}) {
        const MetricTraits traits = traits_of(clue);
        if (traits.direction == Direction::known) return traits.higher_is_better;
        if (traits.direction == Direction::contradictory) break;
    }
    throw UsageError(
        "the words around the score do not say which way is better; add --higher-is-better or --lower-is-better");
}

}  // namespace

std::optional<PatternScore> find_pattern_score(const Plan& plan, const std::string& output) {
    const std::optional<PrintedNumber> number = last_printed(output, plan.score_pattern);
    if (!number) return std::nullopt;
    PatternScore score = with_unit(*number);
    score.kind.higher_is_better =
        plan.higher_is_better ? *plan.higher_is_better : is_higher_better(plan.score_pattern, *number, score.kind.unit);
    return score;
}

}  // namespace perfgap::experiment
