#include "experiment/results/csv_columns.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "experiment/results/request_log.h"

namespace perfgap::experiment::csv {
namespace {

size_t distinct_values(const Table& table, size_t column) {
    std::set<std::string_view> values;
    for (const Row& row : table.launches) values.insert(row.at(column));
    return values.size();
}

std::optional<size_t> column_named(const Table& table, const RE2& pattern) {
    const auto found =
        std::ranges::find_if(table.header, [&](const auto& name) { return RE2::FullMatch(name, pattern); });
    return found == table.header.end() ? std::nullopt : std::optional<size_t>(found - table.header.begin());
}

const std::string numbered = R"((?:[ _-]?(?:#|no\.?|nr\.?|id|idx|index|num(?:ber)?))?)";

bool holds_time_stamps(const Table& table, size_t column) {
    static const RE2 name(
        "(?i)(unix|epoch)?[ _-]?(time[ _-]?stamp|ts|epoch|date([ _-]?time)?)([ _-]?[mun]?s)?|"
        "(start|end|finish|creat|sent)(ed)?[ _-]?(at|ts)|(end|started)[ _-]?time");
    // Durations in nanoseconds can be as large, but do not creep upwards.
    constexpr double year_2001 = 1e9, a_year = 3.2e7;
    std::vector<double> times;
    for (const Row& row : table.launches) {
        const auto instant = parse_instant(row.at(column).substr(0, row.at(column).find('.')));
        if (!instant || instant->seconds < year_2001) return RE2::FullMatch(table.header[column], name);
        times.push_back(instant->seconds);
    }
    return RE2::FullMatch(table.header[column], name) ||
           (times.size() > 4 && std::ranges::is_sorted(times) && times.back() - times.front() < a_year / 100);
}

// Its rows would pass for launches, and a thousand requests for a thousand times the evidence.
std::string sign_of_log(const Table& table) {
    static const RE2 of_request(
        "(?i)ur[li]|path|endpoint|route|(http[ _-]?)?method|(status|response|http)[ _-]?(code|status)|"
        "(request|trace|span)[ _-]?id|event([ _-]?(name|type))?|thread[ _-]?name");
    std::string sign;
    for (size_t column = 0; column < table.header.size(); ++column) {
        if (!holds_time_stamps(table, column) || table.launches.size() < 2) continue;
        const auto time_of = [&](const Row& row) {
            return parse_instant(row.at(column).substr(0, row.at(column).find('.')));
        };
        const auto first = time_of(table.launches.front()), last = time_of(table.launches.back());
        const auto rows = static_cast<double>(table.launches.size());
        if (first && last && rows >= 5 && std::abs(last->seconds - first->seconds) < rows)
            sign = "time stamps a second apart or less";
        if (const auto named = column_named(table, of_request))
            sign = "time stamps and a column " + table.header[*named];
    }
    static const RE2 of_response("(?i)ur[li]|(status|response|http)[ _-]?(code|status)|(request|trace|span)[ _-]?id");
    if (const auto named = column_named(table, of_response)) sign = "a column " + table.header[*named];
    return sign;
}

class Columns {
public:
    explicit Columns(const Table& table) : table_(table) {
        static const RE2 certain("(?i)benchmark|test|case|scenario|workload"), possible("(?i)name|label");
        static const RE2 outcome("(?i)exit([ _-]?(code|status))?|status|rc|return[ _-]?code|success|ok|passed|result");
        benchmark_ = column_named(table, certain);
        // Names that never repeat are those of the launches.
        if (const auto names = column_named(table, possible); !benchmark_ && names && repeats(*names))
            benchmark_ = names;
        outcome_ = column_named(table, outcome);
        if (outcome_ && !holds_outcomes(*outcome_)) outcome_.reset();
        const size_t width = std::max<size_t>(table.header.size(), 1);
        for (size_t column = 0; column < width; ++column) {
            if (column != benchmark_ && column != outcome_ && is_metric(column)) metrics.push_back(column);
        }
        find_parameters();
        find_launch();
    }

    std::vector<size_t> metrics;

    std::string benchmark_of(const Row& row) const {
        if (parameters_.empty()) return benchmark_ ? row.at(*benchmark_) : "";
        std::vector<std::string> settings;
        settings.reserve(parameters_.size());
        for (const size_t column : parameters_)
            settings.push_back(metric_key(table_.header[column]) + '=' + row.at(column));
        const std::string name = benchmark_ ? row.at(*benchmark_) : "";
        return fmt::format(fmt::runtime(name.empty() ? "{1}" : "{0} ({1})"), name, fmt::join(settings, ", "));
    }

    // Rows with the same value in it are iterations of one launch.
    std::optional<size_t> launch_column() const { return launch_; }

    bool failed(const Row& row) const {
        static const RE2 is_true("(?i)success|ok|passed"), bad(R"((?i)false|no|fail\w*|error|crash\w*|time\w*|killed)");
        if (!outcome_) return false;
        const std::string& cell = row.at(*outcome_);
        if (!is_number(cell)) return RE2::FullMatch(cell, bad);
        return RE2::FullMatch(table_.header[*outcome_], is_true) == (cell == "0") && cell != "200";
    }

private:
    bool repeats(size_t column) const {
        const size_t values = distinct_values(table_, column);
        return values > 1 && values < table_.launches.size();
    }

    // A column `result` or `ok` may also hold measurements.
    bool holds_outcomes(size_t column) const {
        static const RE2 has_codes("(?i)exit.*|status|rc|return.*");
        return RE2::FullMatch(table_.header[column], has_codes) ||
               std::ranges::all_of(table_.launches, [&](const Row& row) {
                   const std::string& cell = row.at(column);
                   return cell == "0" || cell == "1" || !is_number(cell);
               });
    }

    bool is_metric(size_t column) const {
        static const RE2 index(R"((?i)|#|n|no\.?|nr\.?|i|id|index|date|timestamp|seed|pid|unnamed: \d+|)"
                               "(run|launch|iter(ation)?|trial|fork|jvm|process|sample|block|round|rep(eat|etition)?)" +
                               numbered);
        if (!table_.header.empty() &&
            (RE2::FullMatch(table_.header[column], index) || holds_time_stamps(table_, column)))
            return false;
        // A column of "12 ms" is no label: it must be refused, not passed over.
        static const RE2 with_unit(R"([-+$]?\d[\d.,]* ?[\pL%/]{1,8})");
        return std::ranges::any_of(table_.launches, [&](const Row& row) {
            return is_number(row.at(column)) || RE2::FullMatch(row.at(column), with_unit);
        });
    }

    // Rows of different sizes or thread counts are different benchmarks, not launches of one.
    void find_parameters() {
        static const RE2 chosen(R"([1-9]\d?5?0*|128|256|512|1024|2048|4096|8192|16384|32768|65536|\D.*|\d+[a-zA-Z]+)");
        for (size_t column = 0; column < table_.header.size(); ++column) {
            const auto is_chosen = [&](const Row& row) { return RE2::FullMatch(row.at(column), chosen); };
            const bool is_only_metric = metrics.size() == 1 && metrics[0] == column;
            if (!names_a_parameter(table_.header[column]) || is_only_metric || distinct_values(table_, column) < 2)
                continue;
            const bool is_set = 2 * distinct_values(table_, column) <= table_.launches.size() ||
                                std::ranges::all_of(table_.launches, is_chosen);
            if (!is_set) continue;
            parameters_.push_back(column);
            std::erase(metrics, column);
        }
    }

    void find_launch() {
        static const RE2 certain("(?i)(fork|launch|jvm|process|pid)" + numbered),
            possible("(?i)(run|trial)" + numbered);
        static const RE2 iteration("(?i)(iter(ation)?|sample)" + numbered);
        launch_ = column_named(table_, certain);
        // Such a column may also name the JVM's version, or a whole night's run.
        const auto is_numbered = [&](const Row& row) { return is_number(row.at(*launch_)); };
        if (launch_ && !repeats(*launch_) && !std::ranges::all_of(table_.launches, is_numbered)) launch_.reset();
        const auto runs = column_named(table_, possible);
        if (!launch_ && runs && (repeats(*runs) || column_named(table_, iteration) || !sign_of_log(table_).empty()))
            launch_ = runs;
    }

    const Table& table_;
    std::optional<size_t> benchmark_, launch_, outcome_;
    std::vector<size_t> parameters_;
};

// The values of one benchmark, by column.
class BenchmarkRows {
public:
    BenchmarkRows(const std::vector<Measurement>& blanks, const std::string& benchmark) : measurements_(blanks) {
        for (Measurement& measurement : measurements_) measurement.benchmark = benchmark;
    }

    Measurement& column(size_t index) { return measurements_[index]; }
    size_t launch_number(const std::string& name) {
        return launches_.try_emplace(name, launches_.size()).first->second;
    }
    void fail(size_t launch) { failed_.insert(launch); }

    Measurement take(size_t index) {
        Measurement measurement = std::move(measurements_[index]);
        for (const size_t launch : failed_) {
            if (launch < measurement.iterations.size()) measurement.iterations[launch].clear();
        }
        std::erase_if(measurement.iterations, [](const auto& values) { return values.empty(); });
        for (const auto& values : measurement.iterations) measurement.values.push_back(stats::summarize(values).mean);
        measurement.failed = failed_.size();
        return measurement;
    }

private:
    std::vector<Measurement> measurements_;
    std::map<std::string, size_t> launches_;
    std::set<size_t> failed_;
};

std::vector<Measurement> blank_measurements(const Table& table, const Columns& columns, const std::string& file) {
    if (columns.metrics.empty()) throw Error("{} has no column of measurements", file);
    std::vector<Measurement> blanks;
    std::set<std::string> names;
    for (const size_t column : columns.metrics) {
        const std::string metric = table.header.empty() ? "value" : table.header[column];
        if (!names.insert(metric_key(metric)).second) throw Error("{} has two columns named '{}'", file, metric);
        MetricTraits traits = traits_of(metric);
        traits.label = metric;
        traits.unit = Unit::number;  // a column named "wall" may hold any unit
        blanks.push_back({.metric = metric, .traits = traits, .step = stats::infinity});
    }
    return blanks;
}

}  // namespace

bool names_a_parameter(const std::string& column) {
    static const RE2 parameter(
        "(?i)(n|num)?[ _-]?(threads?|workers?|clients|connections|concurrency|users|cores|cpus|iterations|"
        "operations|items|rows|elements)|((input|batch|data|payload|block)[ _-]?)?size|batch|length|"
        "scale|param(eter)?.*|mode|dataset|input");
    return RE2::FullMatch(column, parameter);
}

bool is_no_value(const std::string& cell) {
    static const RE2 no_value("(?i)|-+|n/?a|#n/a|nan|null|none");
    return RE2::FullMatch(cell, no_value);
}

void read_columns(const Table& table, DecimalMark mark, const std::string& file, Measurements& into) {
    const Columns columns(table);
    const std::optional<size_t> launch_column = columns.launch_column();
    if (const std::string sign = sign_of_log(table); !sign.empty() && !launch_column) {
        throw Error(
            "{} looks like a log of requests or events, as it has {}. Its rows are not launches; give each launch "
            "one row, or number the launches in a column `run`",
            file, sign);
    }
    const std::vector<Measurement> blanks = blank_measurements(table, columns, file);
    std::vector<BenchmarkRows> benchmarks;
    std::map<std::string, size_t> places;
    size_t rows = 0, failed = 0, missing = 0;
    table.for_each_launch([&](const Row& row) {
        const auto [place, is_new] = places.try_emplace(columns.benchmark_of(row), benchmarks.size());
        if (is_new) benchmarks.emplace_back(blanks, place->first);
        BenchmarkRows& benchmark = benchmarks[place->second];
        const size_t launch = launch_column ? benchmark.launch_number(row.at(*launch_column)) : rows;
        ++rows;
        if (columns.failed(row)) {
            benchmark.fail(launch);
            ++failed;
            return;
        }
        for (size_t index = 0; index < blanks.size(); ++index) {
            Measurement& measurement = benchmark.column(index);
            const std::string& cell = row.at(columns.metrics[index]);
            if (const auto value = parse_cell(cell, mark)) {
                if (launch_column && measurement.iterations.size() <= launch) measurement.iterations.resize(launch + 1);
                (launch_column ? measurement.iterations[launch] : measurement.values).push_back(*value);
                measurement.step = std::min(measurement.step, step_of(cell, mark));
            } else if (is_no_value(cell)) {
                ++measurement.missing;
                ++missing;
            } else {
                throw Error("{}, line {}: '{:.80}' in the column {} is not a number", file, row.line, cell,
                            measurement.metric);
            }
        }
    });
    for (size_t index = 0; index < blanks.size(); ++index) {
        for (BenchmarkRows& benchmark : benchmarks) into.add(benchmark.take(index));
    }
    if (missing > 0) into.warnings.push_back(fmt::format("{}: {} cells have no value", file, missing));
    if (failed > 0) into.add_failure(fmt::format("{} of the {} runs in {} failed", failed, rows, file));
}

}  // namespace perfgap::experiment::csv
