#include "experiment/results/csv_columns.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/error.h"

namespace perfgap::experiment::csv {
namespace {

const std::string& cell_at(const Row& row, size_t column) {
    static const std::string empty;
    return column < row.cells.size() ? row.cells[column] : empty;
}

size_t distinct_values(const Layout& layout, size_t column) {
    std::set<std::string_view> values;
    for (const Row& row : layout.launches) values.insert(cell_at(row, column));
    return values.size();
}

std::optional<size_t> column_named(const Layout& layout, const RE2& pattern) {
    const auto found =
        std::ranges::find_if(layout.header, [&](const auto& name) { return RE2::FullMatch(name, pattern); });
    return found == layout.header.end() ? std::nullopt : std::optional<size_t>(found - layout.header.begin());
}

const std::string numbered = R"((?:[ _-]?(?:#|no\.?|nr\.?|id|idx|index|num(?:ber)?))?)";

class Columns {
public:
    explicit Columns(const Layout& layout) : layout_(layout) {
        static const RE2 certain("(?i)benchmark|test|case|scenario|workload"), possible("(?i)name|label");
        static const RE2 outcome("(?i)exit([ _-]?(code|status))?|status|rc|return[ _-]?code|success|ok|passed|result");
        benchmark_ = column_named(layout, certain);
        // Names that never repeat are those of the launches.
        if (const auto names = column_named(layout, possible); !benchmark_ && names && repeats(*names))
            benchmark_ = names;
        outcome_ = column_named(layout, outcome);
        if (outcome_ && !holds_outcomes(*outcome_)) outcome_.reset();
        const size_t width = std::max<size_t>(layout.header.size(), 1);
        for (size_t column = 0; column < width; ++column) {
            if (column != benchmark_ && column != outcome_ && is_metric(column)) metrics.push_back(column);
        }
        find_parameters();
        find_launch();
    }

    std::vector<size_t> metrics;

    std::string benchmark_of(const Row& row) const {
        std::vector<std::string> settings;
        settings.reserve(parameters_.size());
        for (const size_t column : parameters_)
            settings.push_back(metric_key(layout_.header[column]) + '=' + cell_at(row, column));
        const std::string name = benchmark_ ? cell_at(row, *benchmark_) : "";
        if (settings.empty()) return name;
        return fmt::format(fmt::runtime(name.empty() ? "{1}" : "{0} ({1})"), name, fmt::join(settings, ", "));
    }

    // Rows with the same answer are iterations of one launch.
    std::string launch_of(const Row& row) const { return launch_ ? cell_at(row, *launch_) : std::to_string(row.line); }

    bool failed(const Row& row) const {
        static const RE2 is_true("(?i)success|ok|passed"), bad(R"((?i)false|no|fail\w*|error|crash\w*|time\w*|killed)");
        if (!outcome_) return false;
        const std::string& cell = cell_at(row, *outcome_);
        if (!is_number(cell)) return RE2::FullMatch(cell, bad);
        return RE2::FullMatch(layout_.header[*outcome_], is_true) == (cell == "0") && cell != "200";
    }

private:
    bool repeats(size_t column) const {
        const size_t values = distinct_values(layout_, column);
        return values > 1 && values < layout_.launches.size();
    }

    // A column `result` or `ok` may also hold measurements.
    bool holds_outcomes(size_t column) const {
        static const RE2 has_codes("(?i)exit.*|status|rc|return.*");
        return RE2::FullMatch(layout_.header[column], has_codes) ||
               std::ranges::all_of(layout_.launches, [&](const Row& row) {
                   const std::string& cell = cell_at(row, column);
                   return cell == "0" || cell == "1" || !is_number(cell);
               });
    }

    bool is_metric(size_t column) const {
        static const RE2 index(R"((?i)|#|n|no\.?|nr\.?|i|id|index|date|timestamp|seed|pid|unnamed: \d+|)"
                               "(run|launch|iter(ation)?|trial|fork|jvm|process|sample|block|round|rep(eat|etition)?)" +
                               numbered);
        if (!layout_.header.empty() && RE2::FullMatch(layout_.header[column], index)) return false;
        // A column of "12 ms" is no label: it must be refused, not passed over.
        static const RE2 with_unit(R"([-+$]?\d[\d.,]* ?[\pL%/]{1,8})");
        return std::ranges::any_of(layout_.launches, [&](const Row& row) {
            return is_number(cell_at(row, column)) || RE2::FullMatch(cell_at(row, column), with_unit);
        });
    }

    // Rows of different sizes or thread counts are different benchmarks, not launches of one.
    void find_parameters() {
        static const RE2 chosen(R"([1-9]\d?5?0*|128|256|512|1024|2048|4096|8192|16384|32768|65536|\D.*|\d+[a-zA-Z]+)");
        for (size_t column = 0; column < layout_.header.size(); ++column) {
            const auto is_chosen = [&](const Row& row) { return RE2::FullMatch(cell_at(row, column), chosen); };
            const bool is_only_metric = metrics.size() == 1 && metrics[0] == column;
            if (!names_a_parameter(layout_.header[column]) || is_only_metric || distinct_values(layout_, column) < 2)
                continue;
            const bool is_set = 2 * distinct_values(layout_, column) <= layout_.launches.size() ||
                                std::ranges::all_of(layout_.launches, is_chosen);
            if (!is_set) continue;
            parameters_.push_back(column);
            std::erase(metrics, column);
        }
    }

    void find_launch() {
        static const RE2 certain("(?i)(fork|launch|jvm|process|pid)" + numbered),
            possible("(?i)(run|trial)" + numbered);
        static const RE2 iteration("(?i)(iter(ation)?|sample)" + numbered);
        launch_ = column_named(layout_, certain);
        // Such a column may also name the JVM's version, or a whole night's run.
        const auto is_numbered = [&](const Row& row) { return is_number(cell_at(row, *launch_)); };
        if (launch_ && !repeats(*launch_) && !std::ranges::all_of(layout_.launches, is_numbered)) launch_.reset();
        const auto runs = column_named(layout_, possible);
        if (!launch_ && runs && (repeats(*runs) || column_named(layout_, iteration))) launch_ = runs;
    }

    const Layout& layout_;
    std::optional<size_t> benchmark_, launch_, outcome_;
    std::vector<size_t> parameters_;
};

// Returns the number of cells without a value.
size_t read_column(const Layout& layout, const Columns& columns, size_t column, DecimalMark mark,
                   const std::string& file, Measurements& into) {
    static const RE2 no_value("(?i)|-+|n/?a|#n/a|nan|null|none");
    const std::string metric = layout.header.empty() ? "value" : layout.header[column];
    MetricTraits traits = traits_of(metric);
    traits.label = metric;
    traits.unit = Unit::number;  // a column named "wall" may hold any unit
    std::vector<Measurement> launches;
    std::map<std::pair<std::string, std::string>, size_t> places;
    for (const Row& row : layout.launches) {
        const std::string benchmark = columns.benchmark_of(row);
        const auto [place, is_new] = places.try_emplace({benchmark, columns.launch_of(row)}, launches.size());
        if (is_new) launches.push_back({.benchmark = benchmark, .iterations = {{}}, .step = stats::infinity});
        Measurement& launch = launches[place->second];
        const std::string& cell = cell_at(row, column);
        if (columns.failed(row)) {
            launch.failed = 1;
        } else if (const auto value = parse_cell(cell, mark)) {
            launch.iterations[0].push_back(*value);
            launch.step = std::min(launch.step, step_of(cell, mark));
        } else if (RE2::FullMatch(cell, no_value)) {
            ++launch.missing;
        } else {
            throw Error("{}, line {}: '{:.80}' in the column {} is not a number", file, row.line, cell, metric);
        }
    }
    size_t missing = 0;
    for (Measurement& launch : launches) {
        launch.metric = metric;
        launch.traits = traits;
        missing += launch.missing;
        if (launch.failed > 0 || launch.iterations[0].empty()) launch.iterations.clear();
        if (!launch.iterations.empty()) launch.values = {stats::summarize(launch.iterations[0]).mean};
        into.add(std::move(launch));
    }
    return missing;
}

}  // namespace

bool names_a_parameter(const std::string& column) {
    static const RE2 parameter(
        "(?i)(n|num)?[ _-]?(threads?|workers?|clients|connections|concurrency|users|cores|cpus|iterations|"
        "operations|items|rows|elements)|((input|batch|data|payload|block)[ _-]?)?size|batch|length|"
        "scale|param(eter)?.*|mode|dataset|input");
    return RE2::FullMatch(column, parameter);
}

void read_columns(const Layout& layout, DecimalMark mark, const std::string& file, Measurements& into) {
    const Columns columns(layout);
    if (columns.metrics.empty()) throw Error("{} has no column of measurements", file);
    std::set<std::string> names;
    size_t missing = 0;
    for (const size_t column : columns.metrics) {
        if (!layout.header.empty() && !names.insert(metric_key(layout.header[column])).second) {
            throw Error("{} has two columns named '{}'", file, layout.header[column]);
        }
        missing += read_column(layout, columns, column, mark, file, into);
    }
    if (missing > 0) into.warnings.push_back(fmt::format("{}: {} cells have no value", file, missing));
    const auto failed = std::ranges::count_if(layout.launches, [&](const Row& row) { return columns.failed(row); });
    if (failed > 0)
        into.add_failure(fmt::format("{} of the {} runs in {} failed", failed, layout.launches.size(), file));
}

}  // namespace perfgap::experiment::csv
