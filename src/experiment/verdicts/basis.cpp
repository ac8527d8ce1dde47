#include "experiment/verdicts/basis.h"

#include <algorithm>
#include <cmath>

#include "causes/waiting/division.h"
#include "experiment/verdicts/memory.h"

namespace perfgap::experiment {
namespace {

using causes::Basis;
using causes::WaitPart;

struct Means {
    explicit Means(const Series& series) : a(stats::summarize(series.a).mean), b(stats::summarize(series.b).mean) {}

    double growth() const { return std::log(b / a); }

    double a, b;
};

class BasisChooser {
public:
    BasisChooser(const Experiment& experiment, const Pairing& pairing, const Judgement& subject,
                 const causes::Round& round)
        : experiment_(experiment),
          pairing_(pairing),
          subject_(subject),
          series_(subject.series),
          round_(round),
          waiting_(round.evidence.waiting),
          cpu_(series(experiment.is_per_operation() ? "cpu_per_op" : "cpu")),
          means_(series_),
          sign_(series_.traits.higher_is_better ? -1 : 1),
          alpha_(standards_of(experiment).alpha) {}

    MetricQuestion run() {
        const std::string& metric = series_.metric;
        if (metric == "wall" || metric == "time_to_ready") {
            question_.basis = Basis::elapsed;
        } else if (metric.starts_with("allocated")) {
            question_.basis = Basis::bytes;
            question_.kind = causes::Kind::allocation;
        } else if (metric == "peak_rss" || metric == "live_heap") {
            go_by_memory();
        } else if (is_in_the_tail()) {
            go_by_stalls();
        } else if (series_.traits.measures_speed && !waiting_.held_up.empty() && !is_limited_by_cpu()) {
            go_by_requests();
        } else if (series_.traits.measures_speed || metric.starts_with("cycles") ||
                   metric.starts_with("instructions")) {
            go_by_cpu();
        } else if (metric != cpu_.metric) {
            question_.basis = Basis::none;
        }
        if (!std::isnormal(question_.to_metric)) return {{.basis = Basis::none}};
        return question_;
    }

private:
    Series series(const std::string& metric) const { return series_of(experiment_, pairing_, metric); }

    void go_by_memory() {
        if (series_.metric == "peak_rss") question_.peaks = memory_peaks(experiment_, pairing_, &round_.evidence);
        const bool has_evidence = !question_.peaks.a.empty() || !round_.evidence.held.front().empty();
        question_.basis = has_evidence ? Basis::memory : Basis::none;
        question_.kind = causes::Kind::heap;
        const auto is_ruby = [](const Jvm& jvm) { return !jvm.runtime.kind().is_jvm; };
        question_.objects_own_malloc = std::ranges::any_of(
            experiment_.launches, [&](const Launch& launch) { return std::ranges::any_of(launch.jvms, is_ruby); });
    }

    bool is_in_the_tail() const {
        if (waiting_.stalls.empty() || !differs(subject_)) return false;
        const Series mean = series("latency");
        const double of_mean = mean.a.empty() ? -Means(series("throughput")).growth() : Means(mean).growth();
        return of_mean / means_.growth() < 0.5;
    }

    // Long waits and pauses tell whose the tail is, but not how long it gets.
    void go_by_stalls() {
        const stats::Estimate stalls = total_in(round_, waiting_.stalls).delta;
        question_.to_metric = gap_in(series_).value / stalls.value;
        question_.basis = Basis::stalls;
        if (!(question_.to_metric > 0) || stalls.p_value() > 4 * alpha_) question_.to_metric = 0;
    }

    // Where the CPUs are full, all waits grow with the CPU time, and only follow from it.
    bool is_limited_by_cpu() const {
        const Means cpu(cpu_), throughput(series("throughput"));
        const double used = throughput.b < throughput.a ? cpu.b * throughput.b : cpu.a * throughput.a;
        const double cpus = experiment_.launches.front().machine.cpus /
                            (experiment_.side_by_side ? static_cast<double>(experiment_.variants.size()) : 1);
        if (!(used > 0.3 * cpus)) return false;
        if (!differs(subject_)) return true;
        const auto change_in = [&](std::optional<WaitPart> part) {
            return total_in(round_, waiting_.held_up, part).delta.value;
        };
        double independent = change_in(WaitPart::vm_lock) + change_in(WaitPart::called_collection);
        if (used < 0.7 * cpus) independent += change_in(WaitPart::io) + change_in(WaitPart::sleep);
        return cpu.growth() / (sign_ * means_.growth()) > 0.6 && !(independent / change_in(std::nullopt) > 0.5);
    }

    // By Little's law, latency and the time between two answers both follow the time in the handlers, for as long as
    // the same number of threads is busy.
    void go_by_requests() {
        const stats::Difference held = total_in(round_, waiting_.held_up);
        const Means throughput(series("throughput"));
        const bool b_is_slower = sign_ * means_.growth() > 0;
        question_.basis = Basis::elapsed;
        question_.busy_threads = {held.a * throughput.a, held.b * throughput.b};
        question_.to_metric = sign_ * std::max(means_.a, means_.b) / (b_is_slower ? held.b : held.a);
        account_for_no_more_than_the_gap(held.delta);
    }

    // Other measures of time and work are taken to move with CPU time: one percent for one percent.
    void go_by_cpu() {
        question_.to_metric = (sign_ < 0 ? -means_.b : means_.a) / Means(cpu_).a;
        account_for_no_more_than_the_gap(gap_in(cpu_));
    }

    void account_for_no_more_than_the_gap(const stats::Estimate& change) {
        const stats::Estimate gap = gap_in(series_);
        const double most = gap.value / change.value, part = most / question_.to_metric;
        if (std::max(gap.p_value(), change.p_value()) < alpha_ && part > 0 && part < 1) question_.to_metric = most;
    }

    const Experiment& experiment_;
    const Pairing& pairing_;
    const Judgement& subject_;
    const Series& series_;
    const causes::Round& round_;
    const causes::WaitingLedgers& waiting_;
    const Series cpu_;
    const Means means_;
    const double sign_, alpha_;
    MetricQuestion question_;
};

}  // namespace

MetricQuestion basis_of(const Experiment& experiment, const Pairing& pairing, const Judgement& subject,
                        const causes::Round& round) {
    return BasisChooser(experiment, pairing, subject, round).run();
}

}  // namespace perfgap::experiment
