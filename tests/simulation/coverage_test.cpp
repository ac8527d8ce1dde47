#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "experiment/running/sequential.h"

// Whole experiments on simulated machines, with the real order of launches, stopping rules and verdicts.
namespace perfgap::experiment {
namespace {

constexpr int experiments = 3000;

struct Machine {
    const char* name;
    double launch_spread = 0.04;  // each launch's own luck
    double trend = 0;             // per launch
    double wander = 0;            // the steps of a slow random drift
    double outliers = 0;          // the chance that a launch takes 1.3 to 3 times as long
    double load_switches = 0;     // the chance that a load which costs 40% comes or goes
};

struct Rule {
    const char* name;
    StoppingRule stopping;
    int extensions = 0;  // times that the user doubles the runs after an unknown verdict
};

class SimulatedRun {
public:
    SimulatedRun(const Machine& machine, double gap, uint32_t seed)
        : machine_(machine), gap_(gap), seed_(seed), random_(seed) {}

    Judgement run(const Rule& rule) {
        Plan plan{.stopping = rule.stopping};
        experiment_.stopped_by_precision = plan.stopping.precision.has_value();
        experiment_.sequential = !plan.stopping.is_given();
        while (true) {
            while (wants_more(plan)) run_block();
            Judgement judgement = judge(experiment_).front();
            if (judgement.verdict != Verdict::unknown || experiment_.extensions == rule.extensions) return judgement;
            ++experiment_.extensions;
            experiment_.sequential = false;
            plan.stopping.runs = 2 * tally_.timed_blocks;
        }
    }

private:
    bool wants_more(const Plan& plan) const {
        if (experiment_.sequential) return sequential_outlook(plan, experiment_, tally_, {}).timed > 0;
        const auto precision = plan.stopping.precision;
        return outlook(plan, tally_, precision ? current_standing(experiment_, *precision) : std::nullopt, false)
                   .timed > 0;
    }

    double next_wall_time() {
        std::normal_distribution<double> normal;
        std::uniform_real_distribution<double> uniform;
        drift_ = 0.95 * drift_ + machine_.wander * normal(random_);
        loaded_ = loaded_ != (uniform(random_) < machine_.load_switches);
        const double outlier = uniform(random_) < machine_.outliers ? 1.3 + 1.7 * uniform(random_) : 1;
        const double trend = machine_.trend * static_cast<double>(experiment_.launches.size());
        return std::exp(drift_ + trend + machine_.launch_spread * normal(random_)) * outlier * (loaded_ ? 1.4 : 1);
    }

    void run_block() {
        tally_.block_seconds = 0;
        for (const size_t variant : order_in_block(2, tally_.blocks, seed_, 1)) {
            const double wall = next_wall_time() * (variant == 1 ? 1 + gap_ : 1);
            experiment_.launches.push_back(
                {.block = tally_.blocks, .variant = experiment_.variants[variant].name, .metrics = {{"wall", wall}}});
            tally_.block_seconds += wall;
        }
        tally_.seconds += tally_.block_seconds;
        tally_.timed_blocks = ++tally_.blocks;
    }

    const Machine& machine_;
    double gap_;
    uint32_t seed_;
    std::mt19937_64 random_;
    Experiment experiment_{.variants = {{"A", ""}, {"B", ""}}, .primary_metric = "wall"};
    BlockCounts tally_;
    double drift_ = 0;
    bool loaded_ = false;
};

void check(const Rule& rule, double gap = 0.04) {
    for (const Machine& machine :
         {Machine{"launch effects"}, Machine{"drift", 0.03, 0.004, 0.02}, Machine{"outliers", 0.04, 0, 0, 0.05},
          Machine{"everything", 0.04, 0.002, 0.02, 0.05, 0.1}}) {
        int covered = 0, false_verdicts = 0;
        double blocks = 0;
        for (uint32_t seed = 0; seed < experiments; ++seed) {
            const Judgement judgement = SimulatedRun(machine, gap, seed).run(rule);
            covered += judgement.interval.low <= gap && judgement.interval.high >= gap ? 1 : 0;
            blocks += static_cast<double>(judgement.change.runs) / experiments;
            const Verdict verdict =
                (gap == 0 ? judgement : SimulatedRun(machine, 0, experiments + seed).run(rule)).verdict;
            false_verdicts += verdict == Verdict::better || verdict == Verdict::worse ? 1 : 0;
        }
        fmt::print("{}, {}, a gap of {}: {:.1f}% covered in {:.1f} blocks, {:.1f}% false verdicts\n", rule.name,
                   machine.name, gap, 100.0 * covered / experiments, blocks, 100.0 * false_verdicts / experiments);
        EXPECT_GE(covered, 0.94 * experiments) << machine.name;
        EXPECT_LE(false_verdicts, 0.05 * experiments) << machine.name;
    }
}

}  // namespace

TEST(Coverage, HoldsWithThreeRuns) { check({"3 runs", {.runs = 3}}); }
TEST(Coverage, HoldsWithTenRuns) { check({"10 runs", {.runs = 10}}); }
TEST(Coverage, HoldsByDefaultWhateverTheGap) {
    for (const double gap : {0.0, 0.04, 0.15, 0.3}) check({"default", {}}, gap);
}
TEST(Coverage, HoldsWhenTheDefaultIsExtended) { check({"default, extended", {}, 1}); }
TEST(Coverage, HoldsUnderABudget) { check({"budget", {.budget = 25}}); }
TEST(Coverage, HoldsUnderAPrecision) { check({"precision", {.runs = 30, .precision = 0.04}}); }
TEST(Coverage, HoldsWhenUnknownVerdictsAreExtended) { check({"extended twice", {.runs = 5}, 2}); }

}  // namespace perfgap::experiment
