#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "experiment/results/csv_cells.h"
#include "experiment/results/jmh.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {
namespace {

// What would round to 0.000 is written as a power of ten or as 0, after a sign for "about" that logs often mangle.
constexpr std::string_view about_zero = R"([^\s\w]{1,9} (?:0|10[^\s\w]+))";

// Follows a console log. Build tools put prefixes on its lines, and benchmarks print between and into them.
class JmhLog {
public:
    explicit JmhLog(Measurements& into) : into_(into) {}

    void read(const std::string& line) {
        static const RE2 setting(
            R"(# (Benchmark mode|Benchmark|Threads|Parameters|Fork|Warmup Fork): \(?(.*?)\)?\s*$)");
        static const RE2 iteration(R"((Warmup )?Iteration +\d+:(.*))", RE2::Latin1);
        static const RE2 secondary(R"(^(?:\[[^\]]*\])?\s{4,}(\S+): +(\d+[.,]\d+)(?: .*)? (\S+)\s*$)", RE2::Latin1);
        static const RE2 tiny_secondary(R"(^(?:\[[^\]]*\])?\s{4,}(\S+): +)" + std::string(about_zero) + R"( (\S+)\s*$)",
                                        RE2::Latin1);
        std::string name, value, unit;
        if (RE2::PartialMatch(line, setting, &name, &value)) {
            read_setting(name, value);
        } else if (RE2::PartialMatch(line, iteration, &name, &value)) {
            unread_ += awaits_score_ ? 1 : 0;
            measuring_ = awaits_score_ = name.empty() && !in_warm_up_fork_ && !benchmark_.name.empty();
            read_score(value);
        } else if (awaits_score_) {
            read_score(line);
        } else if (measuring_ && RE2::PartialMatch(line, secondary, &name, &value, &unit)) {
            add(name, unit, value);
        } else if (measuring_ && RE2::PartialMatch(line, tiny_secondary, &name, &unit)) {
            add(name, unit, "0.000");
        } else if (line.find("Result \"") != std::string::npos) {
            measuring_ = false;
        }
    }

    // Returns whether it found any iteration.
    bool finish(const std::string& file) {
        end_benchmark();
        if (unread_ > 0) into_.add_gap(fmt::format("{} iterations in {} failed or have no exact score", unread_, file));
        if (cut_short_ > 0)
            into_.add_gap(fmt::format("{} benchmarks in {} lack some of their forks", cut_short_, file));
        return found_;
    }

private:
    void read_setting(const std::string& name, const std::string& value) {
        unread_ += std::exchange(awaits_score_, false) ? 1 : 0;
        measuring_ = false;
        if (name.ends_with("Fork")) {
            in_warm_up_fork_ = name != "Fork";
            if (!in_warm_up_fork_) RE2::PartialMatch(value, R"(of (\d+))", &planned_forks_);
            fork_ += in_warm_up_fork_ ? 0 : 1;
            return;
        }
        end_benchmark();
        if (name == "Benchmark") {
            benchmark_.name = value;
            benchmark_.parameters.clear();
        } else if (name == "Threads") {
            RE2::PartialMatch(value, R"((\d+))", &benchmark_.threads);
        } else if (name == "Benchmark mode") {
            benchmark_.mode = value.starts_with("Thr")   ? "thrpt"
                              : value.starts_with("Av")  ? "avgt"
                              : value.starts_with("Sam") ? "sample"
                                                         : "ss";
        } else {
            static const RE2 parameter(R"((\w+) = (.*?)(?:, (\w+ = .*))?)");
            for (std::string rest = value, key, setting;
                 RE2::FullMatch(std::string(rest), parameter, &key, &setting, &rest);) {
                benchmark_.parameters[key] = setting;
            }
        }
    }

    void read_score(const std::string& text) {
        static const RE2 score(R"((?:^|[\s\]])(\d+[.,]\d+)(?: \S*\([\d.,]+%\) +\S+)? +(ops/\w+|\w+/op)\s*$)",
                               RE2::Latin1);
        static const RE2 tiny_score(std::string(about_zero) + R"( (ops/\w+|\w+/op)\s*$)", RE2::Latin1);
        if (awaits_score_ && RE2::PartialMatch(text, tiny_score)) {
            // The lines that follow are secondary results, which must not pass for the score.
            awaits_score_ = measuring_ = false;
            ++unread_;
        }
        std::string value, unit;
        if (!awaits_score_ || !RE2::PartialMatch(text, score, &value, &unit)) return;
        awaits_score_ = false;
        found_ = true;
        add("", unit, value);
    }

    void add(const std::string& secondary, const std::string& unit, const std::string& value) {
        JmhResults& results = results_[secondary];
        results.unit = unit;
        results.forks.resize(std::max<size_t>(fork_, 1));
        results.forks.back().push_back(csv::parse_ungrouped(value));
        results.step = csv::ungrouped_step_of(value);
    }

    void end_benchmark() {
        const auto is_measured = [](const std::vector<double>& fork) { return !fork.empty(); };
        if (results_.contains("") &&
            std::cmp_less(std::ranges::count_if(results_[""].forks, is_measured), planned_forks_))
            ++cut_short_;
        add_jmh_results(benchmark_, std::exchange(results_, {}), into_);
        fork_ = planned_forks_ = 0;
    }

    Measurements& into_;
    JmhBenchmark benchmark_;
    std::map<std::string, JmhResults> results_;  // by secondary name
    size_t fork_ = 0, planned_forks_ = 0, unread_ = 0, cut_short_ = 0;
    bool in_warm_up_fork_ = false, measuring_ = false, awaits_score_ = false, found_ = false;
};

// The table that ends a log, which is often all that people keep.
bool read_jmh_table(const std::vector<std::string_view>& lines, const std::string& file, Measurements& into) {
    static const RE2 header(R"(Benchmark\s+(.*?)Mode\s+(?:Cnt|Samples)\s+Score)");
    static const RE2 row(
        R"((?:\[[^\]]*\])?\s*(\S+)\s+(.*?)\b(thrpt|avgt|sample|ss)\s+(?:\d+\s+)?(\d+[.,]\d+)\s(?:.*\s)?(\S+)\s*)",
        RE2::Latin1);
    static const RE2 any_row(R"(\s(thrpt|avgt|sample|ss)\s)", RE2::Latin1), word(R"(\s*\(?([^\s()]+)\)?)");
    static const RE2 of_a_profiler(R"(\w:\S+\s)", RE2::Latin1);
    std::optional<std::string> parameter_names;
    size_t read = 0, unread = 0;
    for (const std::string_view view : lines) {
        const std::string line(view);
        std::string names, parameters, score, unit;
        JmhBenchmark benchmark;
        if (RE2::PartialMatch(line, header, &names)) {
            parameter_names = names;
        } else if (parameter_names &&
                   RE2::FullMatch(line, row, &benchmark.name, &parameters, &benchmark.mode, &score, &unit)) {
            re2::StringPiece keys(*parameter_names), values(parameters);
            for (std::string key, value; RE2::Consume(&keys, word, &key) && RE2::Consume(&values, word, &value);) {
                // The last parameter's value may hold blanks.
                if (trim({keys.data(), keys.size()}).empty())
                    value = std::string(trim(value.append(values.data(), values.size())));
                if (value != "N/A") benchmark.parameters[key] = value;
            }
            add_jmh_summary(std::move(benchmark), unit, score, into);
            ++read;
        } else if (parameter_names && RE2::PartialMatch(line, any_row) && !RE2::PartialMatch(line, of_a_profiler)) {
            ++unread;
        }
    }
    if (read > 0) into.warnings.push_back(jmh_summary_warning(file));
    if (unread > 0) into.add_gap(fmt::format("{} rows in {} have no exact score", unread, file));
    return read > 0;
}

}  // namespace

bool read_jmh_log(std::string_view text, const std::string& file, Measurements& into) {
    static const RE2 mark(R"(# Benchmark: |Benchmark [^\n]*Mode +(Cnt|Samples) +Score)", RE2::Latin1);
    if (!RE2::PartialMatch({text.data(), text.size()}, mark)) return false;
    const std::vector<std::string_view> lines = split_lines(text);
    if (text.find("# Benchmark: ") == std::string_view::npos) return read_jmh_table(lines, file, into);
    if (text.find("<failure>") != std::string_view::npos || text.find("<forked VM failed") != std::string_view::npos) {
        into.add_failure(fmt::format("a benchmark in {} failed", file));
    }
    JmhLog log(into);
    for (const std::string_view line : lines) log.read(std::string(line));
    if (log.finish(file) || read_jmh_table(lines, file, into)) return true;
    throw Error("{} is a JMH log without any measured iteration", file);
}

}  // namespace perfgap::experiment
