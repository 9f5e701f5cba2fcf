#pragma once

#include "core/context.hpp"
#include "core/edge.hpp"
#include "networks/graph.hpp"

namespace clusterkit {

/// Leiden's search for the greatest modularity (Traag, Waltman and van Eck, 2019), with greedy refinement. Every
/// community is connected. `degrees` count loops twice. Stops after `passes`, or one that changes nothing, and returns
/// their number.
Index leiden(const Graph& graph, const double* degrees, double resolution, Index passes, std::uint32_t seed, Id* labels,
             const Context& context);

/// Highly connected subgraphs (Hartuv and Shamir, 2000), counting edges and not their strengths. Others get -1.
void highly_connected(const Graph& graph, Id* labels, const Context& context);

struct Division {
    std::vector<Edge> removed;  ///< In order, with their betweenness.
    std::vector<Index> splits;  ///< The places of those that split a component.
    std::vector<double> cuts,
        volume_products;  ///< For each split, the strength between its sides, and their degree sums' product.
};

/// Girvan and Newman's (2002) removal of the edge of greatest betweenness, until none is left. An edge's length is 1
/// over its strength. Ties, within 1e-9, go to the lowest pair. O(E^2 V), within each component.
Division girvan_newman(const Graph& graph, const double* degrees, const Context& context);

/// out = scale (graph x block) + shift block - older, for a block of vectors side by side. `out` may be `older`.
void chebyshev_step(const Graph& graph, Matrix<const double> block, double scale, double shift, const double* older,
                    double* out, const Context& context);

}  // namespace clusterkit
