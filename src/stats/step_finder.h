#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace perfgap::stats {

// Where, in a line of places from 0 on, does a noisy value step from one level to another? The size of the step, the
// noise and how much the level drifts from one reading to the next are all unknown, and are learnt from the readings.
class StepFinder {
public:
    explicit StepFinder(size_t places);

    // In the order in which they were taken.
    void add(size_t place, double value);

    // These two need a few readings from both ends.
    // For each place, the probability that it is the first at the second level.
    std::vector<double> probabilities() const;
    // For each place, how much a reading there would tell: the variance of what the hypotheses expect of it.
    std::vector<double> worth_of_readings() const;

private:
    // A Kalman filter that follows the level, as a random walk. It also filters, for each hypothesis, whether a reading
    // lay past the step, which makes the fit of that step a least-squares problem with one unknown.
    struct Model {
        double drift;  // the variance of a step of the walk, over that of the noise
        double prior;
        double uncertainty = 0, level = 0, log_spread = 0, squares = 0;
        struct Fit {
            double level = 0, squares = 0, products = 0;

            double step() const { return products / squares; }
        };
        std::vector<Fit> fits;
    };

    // By model and place; they add up to 1.
    std::vector<std::vector<double>> weights() const;

    std::vector<Model> models_;
    size_t readings_ = 0;
};

}  // namespace perfgap::stats
