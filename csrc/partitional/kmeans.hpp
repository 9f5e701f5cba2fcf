#pragma once

#include <functional>

#include "assign/points.hpp"

namespace clusterkit {

struct LloydOptions {
    Index max_iterations;
    double tolerance;  ///< Stop when the centres' squared shifts sum to at most this times the mean column variance.
    bool spherical;    ///< Keep the centres at unit length.
};

struct LloydResult {
    double squared_error;
    Index iterations;
    Index clusters_used;  ///< Those with a row of positive weight.
};

/// Lloyd's algorithm from the given `centers`, which it moves. `labels` end as the nearest of the final centres.
template <class T>
LloydResult lloyd(const Points<T>& points, Weights weights, const LloydOptions& options, Matrix<T> centers, Id* labels,
                  const Context& context);

/// Writes the mean of the rows that are now nearest to each centre, or NaN for a centre that must stay.
using FindMeans = std::function<void(double* means)>;

/// The same steps and the same stop, for rows that are held elsewhere. Returns the number of steps.
template <class T>
Index lloyd_on_means(const FindMeans& find_means, double mean_variance, const LloydOptions& options, Matrix<T> centers,
                     const Context& context);

/// One step of mini-batch k-means (Sculley, 2010) on the chosen rows: each centre becomes the mean of all the rows it
/// has ever won, whose weight `counts` holds. Returns the rows' squared error before the step.
template <class T>
double minibatch_step(const Points<T>& points, Weights weights, Selection rows, bool spherical, Matrix<double> centers,
                      double* counts, const Context& context);

}  // namespace clusterkit
