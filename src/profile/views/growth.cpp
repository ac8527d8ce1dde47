#include "profile/views/growth.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace perfgap::profile {
namespace {

using Lives = std::span<const Life>;  // in order of birth

constexpr double forever = 2;
constexpr double large_object = 32 << 10, least_swollen = 256 << 10;

Lives born_within(Lives lives, double from, double to) {
    return {std::ranges::lower_bound(lives, from, {}, &Life::born),
            std::ranges::lower_bound(lives, to, {}, &Life::born)};
}

SampleTally tally_of_lives(Lives lives) {
    SampleTally sum;
    for (const Life& life : lives) sum += life.tally;
    return sum;
}

// When this share of their bytes had been born.
double birth_quantile(Lives lives, double share) {
    double rest = share * tally_of_lives(lives).weight;
    for (const Life& life : lives) {
        rest -= life.tally.weight;
        if (rest <= 0) return life.born;
    }
    return lives.back().born;
}

// The longest time without a birth, and when it ended.
std::pair<double, double> longest_lull(Lives lives) {
    std::pair<double, double> longest;
    for (size_t i = 1; i < lives.size(); ++i)
        longest = std::max(longest, {lives[i].born - lives[i - 1].born, lives[i].born});
    return longest;
}

bool is_long_enough(double start, double seconds) {
    const double length = (1 - start) * seconds;
    return length >= 5 || (length >= 1 && start <= 0.75);
}

// What was born in a stretch of time.
struct Cohort {
    double length = 0, kept = 0, dead = 0;

    Cohort(const History& history, double from, double to)
        : length(to - from),
          kept(tally_of_lives(born_within(history.kept, from, to)).weight),
          dead(tally_of_lives(born_within(history.dead, from, to)).weight) {}

    double survival() const { return kept > 0 ? kept / (kept + dead) : 0; }
    // By its bytes or by its share, because the load may have risen since.
    double lasting_beside(const Cohort& younger) const {
        if (younger.kept == 0) return 1;
        return std::max(kept / length / (younger.kept / younger.length), survival() / younger.survival());
    }
};

// How hard the program worked from `split` on, beside before. A leak may itself slow it, but idleness is no excuse.
double slowing_of(const History& history, double from, double split) {
    const auto rate = [&](double begin, double end) {
        const auto at = [&](double time) { return history.work[std::lround(time * work_steps)]; };
        return (at(end) - at(begin)) / (end - begin);
    };
    const double before = rate(from, split);
    return before > 0 ? std::clamp(rate(split, 1) / before, 0.25, 1.0) : 1;
}

struct Slices {
    int occupied = 0;
    double variance = 0;  // of their sum, as their differences suggest
};

Slices slices_of(Lives lives, double from, double to) {
    constexpr int count = 12;
    std::array<double, count> bytes{};
    for (const Life& life : lives)
        bytes[std::min(static_cast<int>((life.born - from) / (to - from) * count), count - 1)] += life.tally.weight;
    const double mean = tally_of_lives(lives).weight / count;
    Slices slices;
    for (const double slice : bytes) {
        slices.occupied += slice > 0 ? 1 : 0;
        slices.variance += (slice - mean) * (slice - mean) * count / (count - 1);
    }
    return slices;
}

WeightEstimate rate_within(const History& history, double from, double to, double z) {
    const Lives lives = born_within(history.kept, from, to);
    SampleTally tally = tally_of_lives(lives);
    tally.squares = std::max(tally.squares, slices_of(lives, from, to).variance);
    const WeightEstimate bytes = amount_of(tally, z);
    const double seconds = (to - from) * history.seconds;
    return {bytes.value / seconds, bytes.low / seconds, bytes.high / seconds};
}

// The time from `start` on is cut into quarters. The first may hold start-up as well, and the last what is in use.
class Quarters {
public:
    Quarters(const History& history, double start) : history_(history), start_(start) {}

    Growth judge(double z) const {
        if (!is_long_enough(start_, history_.seconds)) return {has_deaths() ? Pattern::turns_over : Pattern::late};
        if (later_.empty()) return {Pattern::levelled_off};
        const bool has_few = std::ssize(later_) < least_samples_of_leak;
        const double lasting = lasting_of_old();
        const auto old_samples = std::ssize(born_within(history_.kept, start_, edge(2)));
        // A few old survivors among many deaths may be the luck of a cache that evicts at random.
        if (lasting < 0.6 || (early_.dead + middle_.dead > gained_ && old_samples < 8)) {
            if (has_few) return {Pattern::too_few};
            if (lasting > 0.35 && old_samples >= 5) return {Pattern::unclear};
            return {early_.dead + middle_.dead > 0.3 * gained_ ? Pattern::turns_over : Pattern::late};
        }
        if (has_few) return {Pattern::too_few};
        if (is_lull(1 - later_.back().born)) return {Pattern::levelled_off};
        if (const double least = 0.2 * middle_.kept * slowing_of(history_, edge(1), edge(3)); last_.kept < least) {
            const double most = amount_of(tally_of_lives(born_within(later_, edge(3), forever)), z).high;
            return {most > 1.5 * least ? Pattern::unclear : Pattern::levelled_off};
        }
        if (slices_of(later_, edge(1), 1).occupied < 4) return {Pattern::too_few};
        const double end = last_.kept > middle_.kept && has_deaths() ? edge(3) : 1;
        return {gained_ < least_bytes_of_leak ? Pattern::slight : Pattern::accumulates,
                rate_within(history_, edge(1), end, z), (1 - start_) * history_.seconds};
    }

private:
    double edge(int quarters) const { return start_ + (1 - start_) * quarters / 4; }
    bool has_deaths() const { return early_.dead + middle_.dead > 0; }
    bool is_lull(double length) const { return length > std::max((1 - start_) / 10, 3 * longest_lull(later_).first); }

    // About 1 if old objects last as well as younger ones do, and 0 if they make way for those.
    double lasting_of_old() const {
        const Cohort first(history_, start_, edge(1)), second(history_, edge(1), edge(2));
        const Cohort half(history_, start_, edge(2)), third(history_, edge(2), edge(3));
        // Of the early ones, more have died than the site's usual garbage explains.
        const double replaced = early_.dead - (early_.kept + early_.dead) * (1 - middle_.survival());
        const double oldest = born_within(history_.kept, start_, forever).front().born;
        if (middle_.kept == 0 || replaced > 0.6 * gained_ || is_lull(oldest - start_)) return 0;
        return std::min(
            {half.lasting_beside(third), 2 * first.lasting_beside(third), 1.5 * second.lasting_beside(third)});
    }

    const History& history_;
    const double start_;
    const Cohort early_{history_, 0, edge(1)}, middle_{history_, edge(1), edge(3)}, last_{history_, edge(3), forever};
    const Lives later_ = born_within(history_.kept, edge(1), forever);
    const double gained_ = middle_.kept + last_.kept;
};

// Garbage that died much younger than the survivors are says nothing about them.
Growth judge_numbers(History history, double z) {
    const double median_age = 1 - birth_quantile(born_within(history.kept, 0, forever), 0.5);
    std::erase_if(history.dead, [&](const Life& life) { return life.longest < std::min(median_age, 0.5) / 4; });
    std::vector<Life> all;
    std::ranges::merge(history.kept, history.dead, std::back_inserter(all), {}, &Life::born, &Life::born);
    const Growth growth = Quarters(history, birth_quantile(all, 0.02)).judge(z);
    // The load may have begun long after a warm-up.
    if (const auto [lull, end] = longest_lull(all); !growth.is_leak() && lull > 0.25) {
        if (const Growth since = Quarters(history, end).judge(z); since.is_leak()) return since;
    }
    return growth;
}

// Each step must have taken about as long as its size says, and the next must not be overdue.
std::optional<Growth> judge_sizes(const History& history) {
    std::vector<Life> all, steps;
    std::ranges::merge(history.kept, history.dead, std::back_inserter(all), {}, &Life::born, &Life::born);
    for (const Life& life : all) {
        if (steps.empty() || life.bytes > 1.2 * steps.back().bytes) steps.push_back(life);
    }
    const double largest = std::ranges::max(history.kept, {}, &Life::bytes).bytes, start = all.front().born;
    double swollen = 0;
    for (const Life& life : history.kept) swollen += life.bytes >= largest / 4 ? life.tally.weight : 0;
    if (steps.size() < 3 || largest < std::max(steps.back().bytes, large_object) ||
        swollen < std::max(least_swollen, 0.6 * tally_of_lives(history.kept).weight) ||
        !is_long_enough(start, history.seconds)) {
        return std::nullopt;
    }
    const auto step = steps.rbegin();
    const auto factor = [&](int i) { return std::min(step[i].bytes / step[i + 1].bytes, 4.0); };
    for (const int i : {0, 1}) {
        const double ratio = (step[i + 1].born - start) / (step[i].born - start);
        if (std::isnan(ratio) || ratio <= 0.4 / factor(i) || ratio >= 1 - 0.25 * (1 - 1 / factor(i)))
            return std::nullopt;
    }
    if (1 - step->born > 1.3 * (step->born - start) * (factor(0) - 1) + 0.05) return std::nullopt;
    // It is between as full as the one before, and full.
    const double seconds = (1 - start) * history.seconds, most = swollen / seconds, least = most / factor(0);
    return Growth{Pattern::swells, WeightEstimate{(least + most) / 2, least, most}, seconds};
}

// The table that holds a leak's objects is born at one moment, and may outweigh them.
History without_lumps(History history) {
    std::vector<Life> by_size = history.kept;
    std::ranges::sort(by_size, {}, &Life::bytes);
    const double limit = std::max(large_object, 8 * by_size[by_size.size() / 2].bytes);
    for (std::vector<Life>* lives : {&history.kept, &history.dead})
        std::erase_if(*lives, [&](const Life& life) { return life.bytes > limit; });
    return history;
}

}  // namespace

Growth judge_growth(History history, double z) {
    if (history.kept.empty()) return {};
    for (std::vector<Life>* lives : {&history.kept, &history.dead}) std::ranges::sort(*lives, {}, &Life::born);
    const Growth growth = judge_numbers(history, z);
    if (growth.is_leak()) return growth;
    if (const Growth of_small = judge_numbers(without_lumps(history), z); of_small.is_leak()) return of_small;
    if (const std::optional<Growth> of_sizes = judge_sizes(history)) return *of_sizes;
    const double most_born_by = birth_quantile(history.kept, 0.9);
    if (growth.pattern == Pattern::slight || growth.pattern == Pattern::unclear || most_born_by > 0.5) return growth;
    return {most_born_by <= 0.3 ? Pattern::start_up : Pattern::levelled_off};
}

}  // namespace perfgap::profile
