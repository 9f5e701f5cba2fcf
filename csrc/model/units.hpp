#pragma once

#include "assign/points.hpp"

namespace clusterkit {

/// A quantity that changes by a constant factor with each row, from `first` to `last`.
struct Decay {
    double first, last;
};

struct Training {
    Selection rows;  ///< In the order to take them. Their weights are above 0.
    Weights weights;
    Decay rate;               ///< 0 makes each unit the mean of the rows that it has won.
    double* wins;             ///< The weight that each unit has won.
    bool conscience;          ///< Multiply squared distances by 1 + wins, so that idle units come to win.
    const double* positions;  ///< On a map, two for each unit. If null, only the winner moves.
    Decay sigma;
};

/// Competitive learning, or Kohonen's map: each row in turn draws units towards itself. O(k d) a row, on one thread.
template <class T>
void train_units(const Points<T>& points, const Training& training, Matrix<double> units, const Context& context);

}  // namespace clusterkit
