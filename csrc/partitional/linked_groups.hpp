#pragma once

#include <vector>

#include "core/context.hpp"
#include "core/csr.hpp"

namespace clusterkit {

/// Groups of rows that stay whole, to be placed in clusters.
struct LinkedGroups {
    Matrix<const double> costs;  ///< By group and cluster.
    const Index* sizes;
    Csr<double> rivals;  ///< The groups that must not share a cluster, both ways. The values are not read.
    Index least, most;   ///< Rows in a cluster.
    Index free_rows;     ///< Those in no group, which can make up for what clusters lack.
};

/// Places the groups cheaply, breaking no constraint; false if no such placement was found.
///
/// The question is NP-hard. Groups with a negative label take their cheapest cluster, counting a penalty for each
/// constraint that they break. For at most `sweeps`, groups then move, and the constraints that stay broken weigh more
/// each time (Morris, 1993). Penalties start above all costs, as in COP-k-means (Wagstaff and others, 2001), or
/// `gently`, so that the cheapest remedies come first. `strain` counts how often each group had a rival beside it.
bool place_groups(const LinkedGroups& groups, bool gently, Index sweeps, std::uint32_t seed, Id* labels, double* strain,
                  const Context& context);

}  // namespace clusterkit
