#include <re2/re2.h>

#include <algorithm>
#include <pugixml.hpp>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/results/request_log.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {
namespace {

// A transaction controller's sample repeats the time of its requests, so it counts only in a file without any.
struct JmeterSamples {
    RequestLog requests, transactions;

    static bool is_transaction(std::string_view message) {
        return message.starts_with("Number of samples in transaction");
    }

    void add(Instant start, double milliseconds, bool succeeded, std::string_view message) {
        RequestLog& log = is_transaction(message) ? transactions : requests;
        log.add(start, milliseconds / 1000);
        log.add_errors(succeeded ? 0 : 1);
    }

    void finish(const std::string& file, Measurements& into) {
        add_load_result((requests.empty() ? transactions : requests).result(file), file, into);
    }
};

// A redirect or an embedded resource follows its request, with that one's label and a number.
bool is_sub_result(const std::string& label, const std::string& parent) {
    return label.size() > parent.size() + 1 && label.starts_with(parent) && label[parent.size()] == '-' &&
           label.find_first_not_of("0123456789-", parent.size()) == std::string::npos;
}

}  // namespace

// Samples within samples are the parts of a page or transaction, which its own time already covers.
bool read_jmeter_xml(std::string_view text, const std::string& file, Measurements& into) {
    if (text.substr(0, 2048).find("<testResults") == std::string_view::npos) return false;
    pugi::xml_document document;
    const pugi::xml_parse_result parsed =
        document.load_buffer(text.data(), text.size(), pugi::parse_minimal, pugi::encoding_utf8);
    pugi::xml_node results = document.child("testResults");
    if (!parsed) {
        // JMeter closes the list only when its test ends. pugixml keeps what came before the error.
        if (text.find('\n', parsed.offset + 1) != std::string_view::npos &&
            text.rfind("</testResults>") != std::string_view::npos)
            throw Error("{} is not valid XML at offset {}: {}", file, parsed.offset, parsed.description());
        if (!trim(text).ends_with('>')) results.remove_child(results.last_child());
        into.add_gap(file + " is cut short");
    }
    JmeterSamples samples;
    for (const pugi::xml_node sample : results.children()) {
        if (sample.type() != pugi::node_element) continue;
        const auto started = parse_instant(sample.attribute("ts").value());
        const auto elapsed = parse_number(sample.attribute("t").value());
        if (!started || !elapsed)
            throw Error("{}: the sample at offset {} lacks its time stamp or its time", file, sample.offset_debug());
        const bool has_parts = !sample.child("httpSample").empty() || !sample.child("sample").empty();
        samples.add(*started, *elapsed, sample.attribute("s").as_bool(true),
                    has_parts ? "" : sample.attribute("rm").value());
    }
    samples.finish(file, into);
    return true;
}

bool read_jmeter_csv(const csv::Sheet& sheet, Measurements& into) {
    static const RE2 truth("(?i)true|false"), whole(R"(\d+(\.0)?|\d(\.\d+)?[eE]\+?0?\d)");
    auto header = csv::find_header(sheet, {"timestamp", "elapsed"});
    if (header && !header->has("success") && !header->has("responsecode")) return false;
    if (!header) {
        // Before 3.0 it wrote none by default.
        const auto is_sample = [](const csv::Row& row) {
            return row.cells.size() >= 9 && parse_instant(row.cells[0]) && RE2::FullMatch(row.cells[7], truth);
        };
        const auto sample = std::ranges::find_if(sheet.first_rows, is_sample);
        if (sample == sheet.first_rows.end()) return false;
        const auto first = std::ranges::find(sheet.first_rows, sample->cells.size(),
                                             [](const csv::Row& row) { return row.cells.size(); });
        header = csv::Header({first->line - 1,
                              {"timeStamp", "elapsed", "label", "responseCode", "responseMessage", "threadName",
                               "dataType", "success"}});
    }
    JmeterSamples samples;
    struct Request {
        std::string label;
        double end = 0;
    };
    std::map<std::string, Request> last_of_thread;
    header->for_each_row(sheet, [&](const csv::NamedRow& row) {
        const auto started = parse_instant(row["timestamp"]);
        const std::string& elapsed = row["elapsed"];
        const bool is_whole = RE2::FullMatch(elapsed, whole);
        if (!started || row["timestamp"].size() == 10 || !is_whole) {
            throw Error(
                "{}, line {}: timeStamp must be whole milliseconds or a date that starts with its year, and "
                "elapsed whole milliseconds, not '{:.40}' and '{:.40}'",
                sheet.file, row.line(), row["timestamp"], elapsed);
        }
        const double milliseconds = parse_number(elapsed).value_or(0);
        Request& last = last_of_thread[row["threadname"]];
        if (is_sub_result(row["label"], last.label) && started->seconds <= last.end) return;
        if (!JmeterSamples::is_transaction(row["responsemessage"]))
            last = {row["label"], started->seconds + (milliseconds + 0.5) / 1000};
        samples.add(*started, milliseconds, to_lower(row["success"]) != "false", row["responsemessage"]);
    });
    samples.finish(sheet.file, into);
    return true;
}

}  // namespace perfgap::experiment
