#pragma once

#include "neighbors/index.hpp"

namespace clusterkit {

/// By id, except for `ordering`.
struct OpticsGraph {
    Index *ordering, *predecessors;
    double *core_distances, *reachability;
};

/// The OPTICS ordering (Ankerst, Breunig, Kriegel and Sander, 1999): always the item of least reachability next, the
/// lowest on a tie. O(n) memory; O(n^2) distances at worst, and far fewer in low dimension or under a small `max_eps`.
template <class T>
void optics(const SearchIndex<T>& index, Index min_samples, double max_eps, const OpticsGraph& out,
            const Context& context);

struct XiOptions {
    double xi;
    Index min_samples, min_cluster_size;
    bool predecessor_correction;
};

/// The clusters that steep slopes of the reachability plot bound, as inclusive ranges of places in the ordering; nested
/// ones come before those around them. `plot` and `predecessors`, themselves places or -1, are by place.
///
/// These are the paper's rules with the corrections of Schubert and Gertz (2018), as scikit-learn applies them.
std::vector<Range> xi_clusters(Span<const double> plot, const Index* predecessors, const XiOptions& options,
                               const Context& context);

}  // namespace clusterkit
