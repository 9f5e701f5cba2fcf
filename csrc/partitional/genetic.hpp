#pragma once

#include "assign/points.hpp"

namespace clusterkit {

/// A child takes its mother's labels before the cut and its father's, renamed, from there on.
struct Mating {
    Id mother, father, cut;
};

/// For each mating, a k x k table of how many rows have each label of the father and each label of the mother.
void count_overlaps(Matrix<const Id> population, Span<const Mating> matings, Index k, double* tables,
                    const Context& context);

struct Brood {
    Span<const Mating> matings;
    Matrix<const Id> renamings;  ///< For each child, the new name of each of its father's labels.
    Matrix<const Id> mutations;  ///< Lines of child, row and new label.
    bool lloyd_step;
};

/// Makes the children, mends their empty clusters, and gives their squared errors. One child to a thread.
template <class T>
void breed(const Points<T>& points, Weights weights, Matrix<const Id> population, const Brood& brood,
           Matrix<Id> children, double* errors, const Context& context);

}  // namespace clusterkit
