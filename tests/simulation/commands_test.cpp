// Seeded measurements with known truths, judged by the real commands: `stats` on tables, and `report`, which is the
// analysis of `compare`, on run directories.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/text.h"
#include "experiment/store/store.h"
#include "support/shell.h"

namespace perfgap::experiment {
namespace {

struct Truth {
    int benchmarks = 1, runs = 3;
    double loss = 0;        // of B's first benchmark
    double slow_share = 0;  // of B's launches, which take 3.4 times as long; B's mean stays as `loss` says
};

enum class Command { stats, report };

struct Rates {
    double passed = 0, failed = 0, covered = 0;
};

class Simulation {
public:
    Simulation(Command command, const Truth& truth) : command_(command), truth_(truth) {}

    Rates run(int trials, const char* limit) {
        for (int trial = 0; trial < trials; ++trial) {
            command_ == Command::stats ? write_tables(trial) : write_runs(trial);
        }
        const test::Outcome outcome = shell_.run(
            fmt::format("for i in $(seq 0 {}); do perfgap {} --fail-if-worse {} --format json --limit 0; done | "
                        "jq -c '[.summary.gate, (.tables.metrics[] | [.low_pct, .high_pct])]'",
                        trials - 1, command_ == Command::stats ? "stats a$i b$i" : "report $i", limit));
        Rates rates;
        int answers = 0;
        for (const std::string_view line : split_lines(outcome.out)) {
            const auto answer = nlohmann::json::parse(line);
            ++answers;
            rates.passed += answer[0] == "passed" ? 1.0 / trials : 0;
            rates.failed += answer[0] == "failed" ? 1.0 / trials : 0;
            for (int benchmark = 0; benchmark < truth_.benchmarks; ++benchmark) {
                const double change = benchmark == 0 ? 100 * truth_.loss : 0;
                const auto& interval = answer.at(benchmark + 1);
                if (interval[0] <= change && change <= interval[1]) rates.covered += 1.0 / trials / truth_.benchmarks;
            }
        }
        EXPECT_EQ(answers, trials) << outcome.err;
        fmt::print("{}, {} benchmarks, {} runs, loss {}, slow {}: {:.1f}% passed, {:.1f}% failed, {:.1f}% covered\n",
                   command_ == Command::stats ? "stats" : "report", truth_.benchmarks, truth_.runs, truth_.loss,
                   truth_.slow_share, 100 * rates.passed, 100 * rates.failed, 100 * rates.covered);
        return rates;
    }

private:
    double draw(bool is_b, int benchmark) {
        const double time = 100 * std::exp(0.03 * std::normal_distribution()(random_));
        if (!is_b) return time;
        const double slowness = std::uniform_real_distribution()(random_) < truth_.slow_share ? 3.4 : 1;
        return time * slowness / (1 + 2.4 * truth_.slow_share) * (benchmark == 0 ? 1 + truth_.loss : 1);
    }

    void write_tables(int trial) {
        for (const bool is_b : {false, true}) {
            std::string table = "benchmark,time\n";
            for (int row = 0; row < truth_.benchmarks * truth_.runs; ++row) {
                table += fmt::format("case{},{:.4f}\n", row / truth_.runs, draw(is_b, row / truth_.runs));
            }
            shell_.write(fmt::format("{}{}", is_b ? 'b' : 'a', trial), table);
        }
    }

    void write_runs(int trial) {
        Manifest manifest{.experiment = {.variants = {{"A"}, {"B"}}, .option_sets = {}, .primary_metric = "wall"},
                          .code = {.working_folder = "/"}};
        for (int set = 0; set < truth_.benchmarks; ++set)
            manifest.experiment.option_sets.push_back(std::to_string(set));
        manifest.finished = true;
        Store store(shell_ / std::to_string(trial), manifest);
        store.save_code();
        for (int block = 0; block < truth_.runs; ++block) {
            for (int cell = 0; cell < 2 * truth_.benchmarks; ++cell) {
                store.add({.variant = cell % 2 == 0 ? "A" : "B",
                           .option_set = std::to_string(cell / 2),
                           .metrics = {{"wall", draw(cell % 2 == 1, cell / 2)}}});
            }
            store.commit_block(1, 1);
        }
    }

    Command command_;
    Truth truth_;
    test::Shell shell_;
    std::mt19937_64 random_{1};
};

}  // namespace

TEST(Commands, EqualBenchmarksRarelyFailAGate) {
    for (const auto& [benchmarks, trials] : {std::pair(1, 1000), {30, 300}, {300, 200}}) {
        const Rates rates = Simulation(Command::stats, {benchmarks}).run(trials, "0%");
        EXPECT_LE(rates.failed, 0.05);
        EXPECT_GE(rates.covered, 0.94);
    }
}

TEST(Commands, EqualVariantsRarelyFailAGate) {
    for (const auto& [benchmarks, trials] : {std::pair(1, 500), {30, 100}}) {
        const Rates rates = Simulation(Command::report, {benchmarks}).run(trials, "0%");
        EXPECT_LE(rates.failed, 0.05);
        EXPECT_GE(rates.covered, 0.94);
    }
}

TEST(Commands, ALossJustAboveTheLimitRarelyPasses) {
    for (const Command command : {Command::stats, Command::report}) {
        EXPECT_LE(Simulation(command, {1, 10, 0.0501}).run(300, "5%").passed, 0.05);
        EXPECT_GE(Simulation(command, {1, 10, 0}).run(50, "10%").passed, 0.95);
        EXPECT_GE(Simulation(command, {1, 10, 0.15}).run(50, "5%").failed, 0.95);
    }
    EXPECT_LE(Simulation(Command::stats, {30, 20, 0.0501}).run(600, "5%").passed, 0.05);
}

// No interval can allow for slow launches of which none was seen, so there are enough runs to see one.
TEST(Commands, IntervalsCoverWhereASideIsSlowNowAndThen) {
    for (const auto& [runs, share] : {std::pair(10, 0.3), {20, 0.2}, {40, 0.1}, {100, 0.05}}) {
        EXPECT_GE(Simulation(Command::stats, {100, runs, 0, share}).run(30, "5%").covered, 0.94);
    }
    for (const Command command : {Command::stats, Command::report}) {
        const Rates rates = Simulation(command, {1, 20, 0.0501, 0.2}).run(300, "5%");
        EXPECT_GE(rates.covered, 0.94);
        EXPECT_LE(rates.passed, 0.05);
    }
}

}  // namespace perfgap::experiment
