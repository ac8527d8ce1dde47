#include "experiment/bisect/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "stats/step_finder.h"

namespace perfgap::experiment {
namespace {

constexpr double sure_enough = 0.95;  // to spend a whole comparison on a commit
constexpr double smallest_step = 0.25;
constexpr size_t most_comparisons = 4;

double gap_of(const Judgement& judgement) {
    return stats::summarize(judgement.series.b).mean - stats::summarize(judgement.series.a).mean;
}

class LineSearch {
public:
    LineSearch(size_t places, const Judgement& ends, const Probes& probes)
        : ends_(ends),
          probes_(probes),
          finder_(places),
          sightings_(places),
          most_launches_(40 + static_cast<int>(10 * std::log2(places))) {
        const stats::Summary a = stats::summarize(ends.series.a), b = stats::summarize(ends.series.b);
        const double room = std::abs(b.mean - a.mean) / 2 + 2 * std::sqrt(std::max(a.variance, b.variance));
        lowest_ = std::min(a.mean, b.mean) - room;
        highest_ = std::max(a.mean, b.mean) + room;
        add_comparison(0, places - 1, ends);
    }

    Search run() && {
        std::optional<Step> found;
        for (std::set<std::pair<size_t, size_t>> compared; !found && compared.size() < most_comparisons;) {
            narrow_down();
            Step step = likeliest();
            if (!compared.emplace(step.before, step.after).second) break;
            found = confirm(std::move(step));
        }
        mark_sightings(found);
        return {std::move(found), std::move(sightings_)};
    }

private:
    bool is_skipped(size_t place) const { return sightings_[place].state == Sighting::skipped; }

    // A launch that something else slowed down counts for little more than a bad commit's.
    void add(size_t place, double value) {
        sightings_[place].values.push_back(value);
        finder_.add(place, std::clamp(value, lowest_, highest_));
    }

    // The order within a block is not known here, so it alternates.
    void add_comparison(size_t before, size_t after, const Judgement& judgement) {
        for (size_t run = 0; run < judgement.series.a.size(); ++run) {
            if (run % 2 == 0) add(before, judgement.series.a[run]);
            add(after, judgement.series.b[run]);
            if (run % 2 == 1) add(before, judgement.series.a[run]);
        }
    }

    Step likeliest() const {
        const std::vector<double> probabilities = finder_.probabilities();
        Step best, next;
        for (size_t place = 1; place < probabilities.size(); ++place) {
            next.probability += probabilities[place];
            if (is_skipped(place)) continue;
            next.after = place;
            if (next.probability > best.probability) best = next;
            next = {.before = place};
        }
        return best;
    }

    // A build costs as much as some launches, but later ones share that. Beside a broken commit there are often more.
    size_t next_place() const {
        std::vector<double> worth = finder_.worth_of_readings();
        const double cost_of_new = 1 + std::min(probes_.launches_per_build() / 4, 1.0);
        for (size_t place = 0; place < worth.size(); ++place) {
            const bool is_near_broken =
                (place > 0 && is_skipped(place - 1)) || (place + 1 < worth.size() && is_skipped(place + 1));
            if (sightings_[place].values.empty()) worth[place] /= cost_of_new * (is_near_broken ? 2 : 1);
            if (is_skipped(place)) worth[place] = -1;
        }
        return std::ranges::max_element(worth) - worth.begin();
    }

    void launch(size_t place) {
        if (const std::optional<double> value = probes_.launch(place)) {
            add(place, *value);
            ++launches_;
        } else if (sightings_[place].values.empty()) {
            sightings_[place].state = Sighting::skipped;
        } else {
            ++launches_;  // it ran before
        }
        const Step step = likeliest();
        probes_.progress(place, step.after, step.probability);
    }

    void narrow_down() {
        while (launches_ < most_launches_) {
            const Step step = likeliest();
            if (step.probability < sure_enough) {
                launch(next_place());
            } else if (sightings_[step.before].values.empty() || sightings_[step.after].values.empty()) {
                launch(sightings_[step.before].values.empty() ? step.before : step.after);
            } else {
                return;
            }
        }
    }

    // The ends may have differed by chance, and the search then picks the commit that looks most like a step. So the
    // launches since then must show it beyond what a choice among all commits could give.
    bool is_more_than_luck(const Step& step) const {
        std::array<std::vector<double>, 2> sides;
        for (size_t place = 0; place < sightings_.size(); ++place) {
            const bool is_end = place == 0 || place + 1 == sightings_.size();
            for (const double value : std::span(sightings_[place].values).subspan(is_end ? ends_.series.a.size() : 0))
                sides[place >= step.after ? 1 : 0].push_back(std::clamp(value, lowest_, highest_));
        }
        const double of_all = stats::difference(stats::mean_of(sides[0]), stats::mean_of(sides[1])).p_value();
        return std::min(of_all * static_cast<double>(sightings_.size()), step.judgement.change.p_value()) < 0.002;
    }

    std::optional<Step> confirm(Step step) {
        const bool is_whole_line = step.before == 0 && step.after + 1 == sightings_.size();
        const std::optional<Judgement> judgement = probes_.compare(step.before, step.after);
        if (!judgement) return std::nullopt;
        if (!is_whole_line) add_comparison(step.before, step.after, *judgement);
        step.judgement = *judgement;
        step.share = share_of_gap(*judgement, ends_);
        if (!differs(*judgement) || step.share < smallest_step) return std::nullopt;
        constexpr int most_to_be_sure = 24;
        for (int more = 0; !is_whole_line && !is_more_than_luck(step); ++more) {
            if (more == most_to_be_sure) return std::nullopt;
            launch(more % 2 == 0 ? step.before : step.after);
        }
        const Step now = likeliest();
        // With several steps no hypothesis fits, but each step is shown by its own comparison.
        const stats::Estimate rest = stats::difference(judgement->change.effect, ends_.change.effect);
        step.is_partial = step.share < 0.75 && rest.p_value() < 0.05;
        if (now.after != step.after && !step.is_partial) return std::nullopt;
        step.probability = now.after == step.after ? now.probability : step.probability;
        return step;
    }

    void mark_sightings(const std::optional<Step>& step) {
        const std::vector<double> probabilities = finder_.probabilities();
        const double level = stats::summarize(ends_.series.a).mean;
        for (size_t place = 0; place < sightings_.size(); ++place) {
            Sighting& sighting = sightings_[place];
            sighting.probability = probabilities[place];
            if (sighting.values.empty()) continue;
            double share = (stats::summarize(sighting.values).mean - level) / gap_of(ends_);
            if (step && !step->is_partial) share = place >= step->after ? 1 : 0;
            sighting.state = share < smallest_step ? Sighting::good
                                                   : (share > 1 - smallest_step ? Sighting::bad : Sighting::unknown);
        }
    }

    const Judgement& ends_;
    const Probes& probes_;
    stats::StepFinder finder_;
    std::vector<Sighting> sightings_;
    const int most_launches_;
    int launches_ = 0;
    double lowest_ = 0, highest_ = 0;
};

}  // namespace

double share_of_gap(const Judgement& part, const Judgement& whole) {
    const bool are_ratios = part.change.logarithmic && whole.change.logarithmic;
    return are_ratios ? part.change.effect.value / whole.change.effect.value : gap_of(part) / gap_of(whole);
}

Search search_line(size_t places, const Judgement& ends, const Probes& probes) {
    return LineSearch(places, ends, probes).run();
}

}  // namespace perfgap::experiment
