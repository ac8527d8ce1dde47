#include "base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cmath>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace perfgap {
namespace {

struct Suffix {
    std::string_view name;
    double scale;
};

constexpr auto size_suffixes = std::to_array<Suffix>({{"", 1},
                                                      {"b", 1},
                                                      {"k", 0x1p10},
                                                      {"kb", 0x1p10},
                                                      {"kib", 0x1p10},
                                                      {"m", 0x1p20},
                                                      {"mb", 0x1p20},
                                                      {"mib", 0x1p20},
                                                      {"g", 0x1p30},
                                                      {"gb", 0x1p30},
                                                      {"gib", 0x1p30}});
constexpr auto percent_suffixes = std::to_array<Suffix>({{"", 0.01}, {"%", 0.01}});

std::optional<double> scale_among(std::span<const Suffix> suffixes, std::string_view name) {
    const auto suffix = std::ranges::find(suffixes, name, &Suffix::name);
    return suffix == suffixes.end() ? std::nullopt : std::optional(suffix->scale);
}

// The sum of one or more terms, each a number and a suffix.
template <typename ScaleOf>
std::optional<double> parse_terms(std::string_view original, ScaleOf scale_of) {
    constexpr std::string_view digits = "0123456789.";
    const std::string lowered = to_lower(original);
    std::string_view text = trim(lowered);
    std::optional<double> sum;
    while (!text.empty()) {
        const size_t number_end = std::min(text.find_first_not_of(digits), text.size());
        const size_t term_end = std::min(text.find_first_of(digits, number_end), text.size());
        const auto number = parse_number(text.substr(0, number_end));
        const std::string_view suffix = trim(text.substr(number_end, term_end - number_end));
        const std::optional<double> scale = scale_of(suffix);
        if (!number || !scale) return std::nullopt;
        // "1h30" could mean minutes or seconds.
        if (suffix.empty() && (sum || term_end < text.size())) return std::nullopt;
        sum = sum.value_or(0) + *number * *scale;
        text.remove_prefix(term_end);
    }
    return sum;
}

std::string format_scaled(double value, std::span<const Suffix> ascending) {
    const Suffix* unit = &ascending.front();
    for (const Suffix& larger : ascending) {
        // What would round to "1,000 ms" is a second.
        if (std::abs(value) >= larger.scale * 0.9995) unit = &larger;
    }
    return fmt::format("{} {}", format_number(value / unit->scale), unit->name);
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
    return value;
}

std::optional<double> seconds_in(std::string_view unit) {
    static constexpr auto longer = std::to_array<Suffix>({{"m", 60},
                                                          {"min", 60},
                                                          {"mins", 60},
                                                          {"minute", 60},
                                                          {"minutes", 60},
                                                          {"h", 3600},
                                                          {"hr", 3600},
                                                          {"hour", 3600},
                                                          {"hours", 3600},
                                                          {"d", 86400},
                                                          {"day", 86400},
                                                          {"days", 86400}});
    static constexpr auto prefixes = std::to_array<Suffix>({{"", 1},
                                                            {"m", 1e-3},
                                                            {"milli", 1e-3},
                                                            {"u", 1e-6},
                                                            {"\u00b5", 1e-6},
                                                            {"\u03bc", 1e-6},
                                                            {"micro", 1e-6},
                                                            {"n", 1e-9},
                                                            {"nano", 1e-9}});
    const std::string name = to_lower(unit);
    if (const auto seconds = scale_among(longer, name)) return seconds;
    for (const std::string_view second : {"seconds", "second", "secs", "sec", "s"}) {
        if (name.ends_with(second)) return scale_among(prefixes, name.substr(0, name.size() - second.size()));
    }
    return std::nullopt;
}

double parse_seconds(std::string_view text) {
    const auto seconds = parse_terms(text, [](std::string_view unit) { return unit.empty() ? 1 : seconds_in(unit); });
    if (!seconds || *seconds > 1e9)
        throw UsageError("'{}' is not a duration; write it like 250ms, 30s, 10m or 1h30m", text);
    return *seconds;
}

double parse_fraction(std::string_view text) {
    const auto fraction = parse_terms(text, [](std::string_view unit) { return scale_among(percent_suffixes, unit); });
    if (!fraction) throw UsageError("'{}' is not a percentage; write it like 2% or 0.5%", text);
    return *fraction;
}

uint64_t parse_bytes(std::string_view text) {
    const auto bytes = parse_terms(text, [](std::string_view unit) { return scale_among(size_suffixes, unit); });
    if (!bytes || *bytes >= 0x1p63) throw UsageError("'{}' is not a size; write it like 4096, 512k or 2g", text);
    return static_cast<uint64_t>(*bytes);
}

int parse_count(std::string_view text) {
    const auto number = parse_number(text);
    if (!number || *number < 0 || *number > INT_MAX || *number != std::floor(*number)) {
        throw UsageError("'{}' is not a whole number of 0 or more", text);
    }
    return static_cast<int>(*number);
}

std::string format_number(double value) {
    const double size = std::abs(value);
    if (!std::isfinite(value) || size >= 1e18 || (size < 1e-4 && size > 0)) return fmt::format("{:.3g}", value);
    if (size < 99.95 && size != std::floor(size)) {
        return fmt::format("{:.{}f}", value, 2 - static_cast<int>(std::floor(std::log10(size * 1.0005))));
    }
    std::string digits = fmt::format("{:.0f}", size);
    for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
    return value < 0 ? "-" + digits : digits;
}

std::string format_seconds(double value) {
    constexpr auto units = std::to_array<Suffix>({{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}});
    constexpr auto long_units = std::to_array<Suffix>({{"min", 60}, {"h", 3600}});
    if (value == 0) return "0 s";
    return std::abs(value) < 600 ? format_scaled(value, units) : format_scaled(value, long_units);
}

std::string format_bytes(double value) {
    constexpr auto units =
        std::to_array<Suffix>({{"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}});
    return format_scaled(value, units);
}

std::string format_percent(double fraction, bool with_sign) {
    const double size = std::abs(fraction * 100);
    if (size >= 1e6) return fmt::format("{}{:.1e}%", with_sign && fraction > 0 ? "+" : "", fraction * 100);
    const int decimals = size >= 99.95 || size == 0 ? 0 : (size < 0.995 ? 2 : 1);
    return fmt::format("{}{:.{}f}%", fraction < 0 ? "-" : (with_sign && fraction > 0 ? "+" : ""), size, decimals);
}

}  // namespace perfgap
