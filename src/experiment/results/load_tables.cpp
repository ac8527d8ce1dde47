// The tables of ab, hey, oha, k6 and Locust.

#include "base/error.h"
#include "experiment/results/k6.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {
namespace {

Instant instant_in(const csv::NamedRow& row, const char* column, const std::string& file) {
    const auto instant = parse_instant(row[column]);
    if (!instant) throw Error("{}, line {}: '{:.40}' is not a whole time stamp", file, row.line(), row[column]);
    return *instant;
}

std::optional<LoadResult> read_ab_table(const csv::Sheet& sheet) {
    const auto header = csv::find_header(sheet, {"seconds", "ctime", "dtime", "ttime"});
    if (!header) return std::nullopt;
    RequestLog log;
    header->for_each_row(sheet, [&](const csv::NamedRow& row) {
        log.add(instant_in(row, "seconds", sheet.file), row.number("ttime") / 1000);
    });
    return log.result(sheet.file);
}

// Both list only the requests that were answered.
std::optional<LoadResult> read_hey_or_oha_table(const csv::Sheet& sheet) {
    for (const auto& [start, time, status] :
         {std::array{"offset", "responsetime", "statuscode"}, {"requeststart", "requestduration", "status"}}) {
        const auto header = csv::find_header(sheet, {start, time, status});
        if (!header) continue;
        RequestLog log;
        header->for_each_row(sheet, [&, start = start, time = time, status = status](const csv::NamedRow& row) {
            log.add({row.number(start)}, row.number(time));
            log.add_errors(row.number(status) >= 400 ? 1 : 0);
        });
        return log.result(sheet.file);
    }
    return std::nullopt;
}

std::optional<LoadResult> read_k6_table(const csv::Sheet& sheet) {
    const auto header = csv::find_header(sheet, {"metricname", "timestamp", "metricvalue"});
    if (!header) return std::nullopt;
    K6Points points;
    header->for_each_row(sheet, [&](const csv::NamedRow& row) {
        if (K6Points::uses(row["metricname"]))
            points.add(row["metricname"], instant_in(row, "timestamp", sheet.file), row.number("metricvalue"));
    });
    return points.result(sheet.file);
}

std::optional<LoadResult> read_locust_table(const csv::Sheet& sheet) {
    const auto header = csv::find_header(sheet, {"requestcount", "failurecount", "requests/s"});
    if (!header) return std::nullopt;
    std::optional<LoadResult> result;
    header->for_each_row(sheet, [&](const csv::NamedRow& row) {
        if (row["name"] != "Aggregated") return;
        result = {row.number("requests/s"), row.number("requestcount"), row.number("failurecount"),
                  row.number("averageresponsetime") / 1000};
        if (csv::is_number(row["99%"]) && row.number("99%") > 0) result->latency_p99 = row.number("99%") / 1000;
    });
    if (!result) throw Error("{} is Locust's table, but lacks the row 'Aggregated'", sheet.file);
    return result;
}

}  // namespace

bool read_load_table(const csv::Sheet& sheet, Measurements& into) {
    for (const auto read : {read_ab_table, read_hey_or_oha_table, read_k6_table, read_locust_table}) {
        if (const auto result = read(sheet)) {
            add_load_result(*result, sheet.file, into);
            return true;
        }
    }
    return false;
}

}  // namespace perfgap::experiment
