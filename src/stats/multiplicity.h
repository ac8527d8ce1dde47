#pragma once

#include <span>
#include <vector>

namespace perfgap::stats {

// Holm's method: which hypotheses to reject so that the chance of any false rejection is at most `alpha`.
std::vector<bool> reject_familywise(std::span<const double> p_values, double alpha);

// Weighted Benjamini-Hochberg: the expected share of false rejections is at most `rate`. Each hypothesis gets a part
// of the rate in proportion to its weight, which must not depend on the outcome of its test.
std::vector<bool> reject_false_discoveries(std::span<const double> p_values, std::span<const double> weights,
                                           double rate);

}  // namespace perfgap::stats
