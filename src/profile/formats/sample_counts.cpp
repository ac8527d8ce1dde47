#include "profile/formats/sample_counts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/units.h"

namespace perfgap::profile {
namespace {

// So many different numbers of samples have no common divisor by chance.
constexpr size_t many_values = 20;

struct ValueTraits {
    int64_t divisor = 0;  // of all; 0 if some are not whole
    size_t distinct = 0;  // up to `many_values`
    double median = 0, total = 0;
};

ValueTraits traits_of(const std::vector<Sample>& samples) {
    std::vector<double> values(samples.size());
    std::ranges::transform(samples, values.begin(),
                           [](const Sample& sample) { return std::min(std::abs(sample.weight), 1e18); });
    ValueTraits traits;
    std::set<double> distinct;
    bool whole = true;
    for (const double value : values) {
        whole = whole && value == std::floor(value);
        if (traits.divisor != 1) traits.divisor = std::gcd(traits.divisor, static_cast<int64_t>(value));
        if (distinct.size() < many_values) distinct.insert(value);
        traits.total += value;
    }
    if (!whole) traits.divisor = 0;
    traits.distinct = distinct.size();
    std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
    traits.median = values[values.size() / 2];
    return traits;
}

// The counts of a few stacks may share a factor. The period of a clock shows through it, as it is a second divided by
// a whole frequency.
int64_t period_within(const ValueTraits& traits) {
    constexpr int64_t second = 1'000'000'000, shortest = second / 4000;
    for (int64_t factor = 1; factor <= 100 && std::pow(factor, traits.distinct) <= 1e6; ++factor) {
        const int64_t period = traits.divisor / factor;
        if (traits.divisor % factor == 0 && period >= shortest && period <= second &&
            second / (second / period) == period) {
            return period;
        }
    }
    return traits.divisor;
}

// The weight of each sample, if all have the same and it is not 1.
std::optional<int64_t> fixed_period(const ValueTraits& traits) {
    // Round counts, and few, are common enough. Sizes are multiples of 8, which is no period.
    const bool is_evident = traits.divisor >= 100'000 || (traits.divisor >= 1000 && traits.distinct >= 8) ||
                            (traits.divisor > 1 && traits.distinct >= many_values &&
                             traits.median <= 1000 * static_cast<double>(traits.divisor));
    return is_evident ? std::optional(period_within(traits)) : std::nullopt;
}

// Most stacks of a real profile are seen only a few times.
bool may_be_samples(const ValueTraits& traits, size_t stacks) {
    return traits.divisor > 0 && (traits.divisor == 1 || traits.distinct < many_values) &&
           traits.median < (stacks >= 50 ? 1e4 : 1e5) && traits.total < 1e9;
}

}  // namespace

void recount_samples(Profile& profile, const std::string& event) {
    const auto found = profile.samples.find(event);
    if (found == profile.samples.end() || found->second.empty()) return;
    std::vector<Sample>& samples = found->second;
    const ValueTraits traits = traits_of(samples);
    const std::optional<int64_t> period = fixed_period(traits);
    if (traits.total == 0 || (!period && may_be_samples(traits, samples.size()))) return;
    // The median stack has one sample at least, so this errs towards wide intervals.
    const double each = period ? static_cast<double>(*period) : std::max(traits.median, traits.total / 1e6);
    double count = 0;
    for (Sample& sample : samples) {
        sample.count =
            static_cast<uint32_t>(std::clamp<double>(std::round(std::abs(sample.weight) / each), 1, UINT32_MAX));
        count += sample.count;
    }
    profile.warnings.push_back(
        period ? fmt::format("all counts are multiples of {}, so they are read as the periods of {} samples",
                             format_number(each), format_number(count))
               : fmt::format("the counts look like periods, bytes or times, not like numbers of samples; intervals "
                             "assume only {} samples",
                             format_number(count)));
}

}  // namespace perfgap::profile
