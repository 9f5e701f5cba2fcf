#pragma once

// Searches for the medoids that minimise the weighted sum of the distances from some items to their nearest. None holds
// a matrix: each needs O(n + k) memory. A swap must gain more than rounding could. Distances must be finite.

#include "core/context.hpp"
#include "space/space.hpp"

namespace clusterkit {

struct MedoidProblem {
    Selection items;  ///< Those to be served.
    Weights weights;  ///< By id.
    Span<Id> candidates, medoids;
};

/// PAM's BUILD (Kaufman and Rousseeuw, 1990): adds the best candidate k times, the first on a tie. O(k n^2).
template <class T>
void build_medoids(const Space<T>& space, const MedoidProblem& problem, const Context& context);

/// PAM's SWAP: makes the best of all swaps until none gains. O(n^2) a swap. Returns the passes made.
template <class T>
Index swap_best(const Space<T>& space, const MedoidProblem& problem, Index max_passes, const Context& context);

/// FasterPAM (Schubert and Rousseeuw, 2021): swaps as soon as a block of candidates offers a gain, until a whole pass
/// offers none. Candidates are tried, and left, in order of how close they last came. Returns the passes' worth tried.
template <class T>
Index swap_eagerly(const Space<T>& space, const MedoidProblem& problem, Index max_passes, const Context& context);

/// CLARANS (Ng and Han, 2002): tries one swap after another and makes any that gains, until `patience` fail in a row.
/// The candidates come round in turn, the i-th against medoid `offsets[i]` and then each next one.
template <class T>
void swap_at_random(const Space<T>& space, const MedoidProblem& problem, const Id* offsets, Index patience,
                    const Context& context);

}  // namespace clusterkit
