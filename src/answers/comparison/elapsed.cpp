#include "answers/comparison/elapsed.h"

#include "experiment/verdicts/verdict.h"
#include "report/estimates.h"

namespace perfgap::answers {

report::Table elapsed_table(std::vector<causes::TimePart> parts, const experiment::Series& whole, bool per_request,
                            double alpha) {
    if (!whole.a.empty()) {
        stats::Difference rest{stats::summarize(whole.a).mean, stats::summarize(whole.b).mean, gap_in(whole)};
        for (const auto& [name, part] : parts)
            rest = {rest.a - part.a, rest.b - part.b, stats::difference(part.delta, rest.delta)};
        parts.push_back({per_request ? "outside the handlers" : "not accounted for", rest});
    }
    using enum report::Audience;
    report::Table table{.key = "elapsed",
                        .title = per_request ? "Time of a request" : "Elapsed time",
                        .columns = {{"name", "part"},
                                    {"benchmark"},
                                    {"a", whole.a_name},
                                    {"b", whole.b_name},
                                    {"delta", "change"},
                                    {"low", "", scripts},
                                    {"high", "", scripts},
                                    {"interval", "", people}},
                        .default_limit = parts.size()};
    for (const auto& [name, part] : parts) {
        const auto [low, high] = part.delta.interval(alpha);
        const report::EstimateCells change = report::estimate(part.delta.value, low, high, [](double value) {
            report::Cell cell = report::seconds(value);
            if (value > 0) cell.shown.insert(0, "+");
            return cell;
        });
        table.rows.push_back({report::text(std::string(name)), report::text(whole.benchmark), report::seconds(part.a),
                              report::seconds(part.b), change.value, change.low, change.high, change.interval()});
    }
    return table;
}

}  // namespace perfgap::answers
