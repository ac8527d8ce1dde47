#include "experiment/results/request_log.h"

#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/error.h"
#include "base/units.h"
#include "stats/rounding.h"

namespace perfgap::experiment {

void add_load_result(const LoadResult& result, const std::string& file, Measurements& into) {
    for (const auto& [metric, value] : {std::pair("throughput", std::optional(result.throughput)),
                                        {"latency", result.latency},
                                        {"latency_p99", result.latency_p99},
                                        {"errors", result.errors}}) {
        if (!value) continue;
        const double step = std::max(stats::decimal_step({&*value, 1}),
                                     std::string_view(metric) == "throughput" ? result.throughput_step : 0);
        into.add({.metric = metric, .traits = traits_of(metric), .values = {*value}, .step = step});
    }
    const double share = result.operations.value_or(0) > 0 ? result.errors.value_or(0) / *result.operations : 0;
    into.worst_error_share = std::max(into.worst_error_share, share);
    const std::string failed = fmt::format("{} of the requests in {} failed", format_percent(share), file);
    if (share > tolerable_error_share) {
        into.add_failure(failed);
    } else if (share > negligible_error_share) {
        into.add_gap(failed);
    }
}

std::optional<Instant> parse_instant(const std::string& text) {
    // A spreadsheet writes 1.49226E+12 or groups digits with points, and either would make up a throughput.
    if (text.find_first_not_of("0123456789") == std::string::npos) {
        const auto count = parse_number(text);
        const int thousands = (static_cast<int>(text.size()) - 10) / 3;
        return count ? std::optional(
                           Instant{*count / std::pow(1000, text.size() < 10 ? 1 : thousands), text.size() == 10})
                     : std::nullopt;
    }
    static const RE2 all_digits_kept(R"((\d{10,})\.0+|(\d)\.(\d{9})[eE]\+?0?9|(\d)\.(\d{12})[eE]\+?12)");
    if (std::string whole = text; RE2::FullMatch(text, all_digits_kept)) {
        RE2::Replace(&whole, all_digits_kept, R"(\1\2\3\4\5)");
        return parse_instant(whole);
    }
    static const RE2 date(
        R"((\d{4})[-/](\d\d)[-/](\d\d)[ T](\d\d):(\d\d):(\d\d)(?:[.,](\d+))?(?:Z|([-+]\d\d):?(\d\d))?)");
    int year = 0, hour = 0, minute = 0, second = 0;
    unsigned month = 0, day = 0;
    std::string fraction, zone_hours, zone_minutes;
    if (!RE2::FullMatch(text, date, &year, &month, &day, &hour, &minute, &second, &fraction, &zone_hours,
                        &zone_minutes))
        return std::nullopt;
    namespace time = std::chrono;
    const auto days = time::sys_days(time::year(year) / time::month(month) / time::day(day)).time_since_epoch().count();
    const int zone = zone_hours.empty() ? 0 : std::stoi(zone_hours) * 60 + std::stoi(zone_hours[0] + zone_minutes);
    return Instant{static_cast<double>(((days * 24 + hour) * 60 + minute - zone) * 60 + second) +
                       parse_number("0." + fraction + "0").value_or(0),
                   fraction.empty()};
}

void RequestLog::add(Instant start, double seconds) {
    first_ = std::min(first_, start.seconds);
    last_ = std::max(last_, start.seconds + seconds);
    is_coarse_ = is_coarse_ && start.is_coarse;
    seconds_.push_back(seconds);
}

LoadResult RequestLog::result(const std::string& file) {
    // Times since 1970 are exact in a double only to a quarter of a microsecond.
    const double span = std::max(std::round((last_ - first_) * 1e6) / 1e6, is_coarse_ ? 1.0 : 0);
    if (empty() || !(span > 0)) throw Error("{} has no requests that took any time", file);
    const auto count = static_cast<double>(seconds_.size());
    const auto p99 = seconds_.begin() + static_cast<ptrdiff_t>(std::ceil(count * 0.99)) - 1;
    std::ranges::nth_element(seconds_, p99);
    return {
        count / span, count, errors_, stats::summarize(seconds_).mean, *p99, is_coarse_ ? 2 * count / span / span : 0};
}

}  // namespace perfgap::experiment
