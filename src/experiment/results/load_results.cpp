#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/results/csv_cells.h"
#include "experiment/results/load_output.h"
#include "experiment/results/tools.h"
#include "stats/rounding.h"

// A load generator's file is one launch, however many requests it lists.
namespace perfgap::experiment {
namespace {

void add_load_result(const LoadResult& result, const std::string& file, Measurements& into) {
    for (const auto& [metric, value] : {std::pair("throughput", std::optional(result.throughput)),
                                        {"latency", result.latency},
                                        {"latency_p99", result.latency_p99},
                                        {"errors", result.errors}}) {
        if (!value) continue;
        into.add({.metric = metric,
                  .traits = traits_of(metric),
                  .values = {*value},
                  .step = stats::decimal_step({&*value, 1})});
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

class RequestLog {
public:
    // A transaction controller's sample repeats the time of its requests, so it counts only in a file without any.
    void add(double started_ms, double elapsed_ms, bool succeeded, std::string_view message) {
        const bool is_request = !message.starts_with("Number of samples in transaction");
        if (has_requests_ && !is_request) return;
        if (!has_requests_ && is_request) *this = {};
        has_requests_ = is_request;
        first_ = std::min(first_, started_ms);
        last_ = std::max(last_, started_ms + elapsed_ms);
        seconds_.push_back(elapsed_ms / 1000);
        errors_ += succeeded ? 0 : 1;
    }

    LoadResult result(const std::string& file) {
        if (last_ <= first_) throw Error("{} has no requests that took any time", file);
        const auto count = static_cast<double>(seconds_.size());
        const auto p99 = seconds_.begin() + static_cast<ptrdiff_t>(std::ceil(count * 0.99)) - 1;
        std::ranges::nth_element(seconds_, p99);
        return {count / (last_ - first_) * 1000, count, errors_, stats::summarize(seconds_).mean, *p99};
    }

private:
    double first_ = stats::infinity, last_ = -stats::infinity, errors_ = 0;
    std::vector<double> seconds_;
    bool has_requests_ = false;
};

// Samples within samples are the parts of a page or transaction, which its own time already covers.
RequestLog read_jmeter_xml(std::string_view text, const std::string& file) {
    pugi::xml_document document;
    const pugi::xml_parse_result parsed =
        document.load_buffer(text.data(), text.size(), pugi::parse_minimal, pugi::encoding_utf8);
    if (!parsed) throw Error("{} is not valid XML at offset {}: {}", file, parsed.offset, parsed.description());
    RequestLog log;
    for (const pugi::xml_node sample : document.child("testResults").children()) {
        if (sample.type() != pugi::node_element) continue;
        const auto started = parse_number(sample.attribute("ts").value()),
                   elapsed = parse_number(sample.attribute("t").value());
        if (!started || !elapsed)
            throw Error("{}: the sample at offset {} lacks its time stamp or its time", file, sample.offset_debug());
        const bool has_parts = !sample.child("httpSample").empty() || !sample.child("sample").empty();
        log.add(*started, *elapsed, sample.attribute("s").as_bool(true),
                has_parts ? "" : sample.attribute("rm").value());
    }
    return log;
}

RequestLog read_jmeter_csv(std::string_view text, const std::string& file) {
    const csv::Sheet sheet = csv::split_sheet(text, file);
    RequestLog log;
    std::vector<std::string> header;
    for (const csv::Row& row : sheet.rows) {
        if (std::ranges::count(row.cells, "timestamp", to_lower) > 0) {
            header.resize(row.cells.size());
            std::ranges::transform(row.cells, header.begin(), to_lower);
            continue;
        }
        if (header.empty()) continue;
        const auto cell = [&](const char* name) {
            const auto column = static_cast<size_t>(std::ranges::find(header, name) - header.begin());
            return column < std::min(header.size(), row.cells.size()) ? row.cells[column] : "";
        };
        const auto started = parse_number(cell("timestamp")), elapsed = parse_number(cell("elapsed"));
        // A spreadsheet writes 1.49226E+12 or groups digits with points, and either would make up a throughput.
        const bool is_whole =
            (cell("timestamp") + cell("elapsed")).find_first_not_of("0123456789") == std::string::npos;
        const bool is_in_seconds = cell("timestamp").size() == 10;
        if (!started || !elapsed || !is_whole || is_in_seconds) {
            throw Error("{}, line {}: timeStamp and elapsed must be whole milliseconds, not '{:.40}' and '{:.40}'",
                        file, row.line, cell("timestamp"), cell("elapsed"));
        }
        log.add(*started, *elapsed, to_lower(cell("success")) != "false", cell("responsemessage"));
    }
    return log;
}

}  // namespace

bool read_jmeter_samples(std::string_view text, const std::string& file, Measurements& into) {
    const std::string start = to_lower(text.substr(0, 2048));
    const auto mentions = [&](const char* word) { return start.find(word) != std::string::npos; };
    const bool is_xml = mentions("<testresults");
    if (!is_xml && !(mentions("timestamp") && mentions("elapsed") && (mentions("success") || mentions("responsecode"))))
        return false;
    add_load_result((is_xml ? read_jmeter_xml : read_jmeter_csv)(text, file).result(file), file, into);
    return true;
}

bool read_load_results(std::string_view text, const std::string& file, Measurements& into) {
    const auto result = read_load_output(std::string(text));
    if (!result) return false;
    const auto repeats = [&](const char* label) { return text.find(label) != text.rfind(label); };
    if (repeats("Requests/sec:") || repeats("Requests per second:"))
        into.warnings.push_back(
            fmt::format("{} holds several runs; the last counts, and the others are taken for warm-up", file));
    add_load_result(*result, file, into);
    return true;
}

}  // namespace perfgap::experiment
