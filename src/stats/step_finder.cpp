#include "stats/step_finder.h"

#include <algorithm>
#include <cmath>

#include "stats/estimate.h"

namespace perfgap::stats {

StepFinder::StepFinder(size_t places) : models_{{0, 0.55}, {0.02, 0.2}, {0.2, 0.15}, {2, 0.1}} {
    for (Model& model : models_) model.fits.resize(places);
}

void StepFinder::add(size_t place, double value) {
    const bool is_first = readings_++ == 0;
    for (Model& model : models_) {
        const double spread = model.uncertainty + model.drift + 1, surprise = value - model.level;
        const double gain = is_first ? 1 : 1 - 1 / spread, weight = is_first ? 0 : 1 / spread;
        for (size_t step = 1; step < model.fits.size(); ++step) {
            Model::Fit& fit = model.fits[step];
            const double expected = (place >= step ? 1 : 0) - fit.level;
            fit.squares += weight * expected * expected;
            fit.products += weight * expected * surprise;
            fit.level += gain * expected;
        }
        model.squares += weight * surprise * surprise;
        model.log_spread += is_first ? 0 : std::log(spread);
        model.level += gain * surprise;
        model.uncertainty = gain;
    }
}

// The likelihood with the first level, the step and the noise integrated out.
std::vector<std::vector<double>> StepFinder::weights() const {
    constexpr double least_misfit = 1e-8;  // for values without any noise
    std::vector<std::vector<double>> all;
    double most = -infinity, sum = 0;
    for (const Model& model : models_) {
        std::vector<double>& logs = all.emplace_back(model.fits.size(), -infinity);
        for (size_t step = 1; step < logs.size(); ++step) {
            const Model::Fit& fit = model.fits[step];
            const double misfit = std::max(model.squares - fit.products * fit.step(), least_misfit * model.squares);
            logs[step] =
                std::log(model.prior) -
                (model.log_spread + std::log(fit.squares) + static_cast<double>(readings_ - 2) * std::log(misfit)) / 2;
            most = std::max(most, logs[step]);
        }
    }
    for (std::vector<double>& of_model : all) {
        for (double& weight : of_model) sum += weight = std::exp(weight - most);
    }
    for (std::vector<double>& of_model : all) {
        for (double& weight : of_model) weight /= sum;
    }
    return all;
}

std::vector<double> StepFinder::probabilities() const {
    std::vector<double> sums(models_.front().fits.size());
    for (const std::vector<double>& of_model : weights())
        std::ranges::transform(sums, of_model, sums.begin(), std::plus{});
    return sums;
}

std::vector<double> StepFinder::worth_of_readings() const {
    const std::vector<std::vector<double>> all = weights();
    std::vector<double> worth(all.front().size());
    for (size_t i = 0; i < models_.size(); ++i) {
        const Model& model = models_[i];
        const auto before_step = [&](size_t step) { return -model.fits[step].step() * model.fits[step].level; };
        double total = 0, sum = 0, squares = 0;
        for (size_t step = 1; step < worth.size(); ++step) {
            total += all[i][step];
            sum += all[i][step] * before_step(step);
            squares += all[i][step] * std::pow(before_step(step), 2);
        }
        for (size_t place = 0; total > 0 && place < worth.size(); ++place) {
            if (const double size = place > 0 ? model.fits[place].step() : 0; place > 0) {
                sum += all[i][place] * size;
                squares += all[i][place] * size * (2 * before_step(place) + size);
            }
            worth[place] += std::max(squares - sum * sum / total, 0.0) / (model.uncertainty + model.drift + 1);
        }
    }
    return worth;
}

}  // namespace perfgap::stats
