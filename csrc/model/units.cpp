#include "model/units.hpp"

#include <cmath>

#include "core/parallel.hpp"

namespace clusterkit {

template <class T>
void train_units(const Points<T>& points, const Training& training, Matrix<double> units, const Context& context) {
    const auto& kernels = simd::kernels().components;
    const Index k = units.rows, d = units.columns, n = training.rows.size();
    const Index lanes = simd::typed<double>().lanes, count = round_up(k, lanes);
    const Buffer<double> panels(count * d, 0), handicaps(count, INFINITY), across(count, 0), down(count, 0);
    const auto value = [&](Index j, Index f) -> double& { return panels[(j / lanes * d + f) * lanes + j % lanes]; };
    for (Index j = 0; j < k; ++j) {
        for (Index f = 0; f < d; ++f) value(j, f) = units[j][f];
        handicaps[j] = training.conscience ? 1 + training.wins[j] : 1;
        if (training.positions) across[j] = training.positions[2 * j], down[j] = training.positions[2 * j + 1];
    }
    const auto factor = [&](Decay decay) { return decay.first > 0 ? std::pow(decay.last / decay.first, 1.0 / n) : 0; };
    const double rate_factor = factor(training.rate), sigma_factor = factor(training.sigma);
    double rate = training.rate.first, sigma = training.sigma.first;

    // Rows are fetched in runs, so that their cache misses overlap.
    const Index run = std::clamp<Index>(grain_for(k * d / 100), 1, 32);
    const Buffer<T> fetched(run * d);
    const Buffer<double> rows(run * d);
    for (Index i = 0; i < n; ++i, rate *= rate_factor, sigma *= sigma_factor) {
        if (i % run == 0) {
            const Index size = std::min(run, n - i);
            for (Index a = 0; a < size; ++a) points.copy_row(training.rows[i + a], &fetched[a * d]);
            std::copy_n(fetched.data(), size * d, rows.data());
            context.check();
        }
        const double *const row = &rows[i % run * d], weight = training.weights[training.rows[i]];
        const Index j = kernels.winner(row, panels.data(), count, d, handicaps.data());
        training.wins[j] += weight;
        if (training.conscience) handicaps[j] = 1 + training.wins[j];
        if (training.positions) {
            kernels.pull(row, panels.data(), count, d, across.data(), down.data(), j, rate, 0.5 / (sigma * sigma),
                         weight);
            continue;
        }
        const double step = rate == 0 ? weight / training.wins[j] : weight == 1 ? rate : 1 - std::pow(1 - rate, weight);
        double* const unit = &value(j, 0);
        for (Index f = 0; f < d; ++f) unit[f * lanes] += step * (row[f] - unit[f * lanes]);
    }
    for (Index j = 0; j < k; ++j) {
        for (Index f = 0; f < d; ++f) units[j][f] = value(j, f);
    }
}

template void train_units(const Points<float>&, const Training&, Matrix<double>, const Context&);
template void train_units(const Points<double>&, const Training&, Matrix<double>, const Context&);

}  // namespace clusterkit
