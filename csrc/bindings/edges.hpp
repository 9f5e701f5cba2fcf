#pragma once

#include "bindings/bindings.hpp"
#include "core/edge.hpp"

namespace clusterkit::bindings {

/// Edges cross as an array of their ends and an array of their weights.
inline py::tuple from_edges(const std::vector<Edge>& edges) {
    const Result<Index> ends({std::ssize(edges), Index{2}});
    const Result<double> weights({std::ssize(edges)});
    for (Index i = 0; i < weights.size; ++i)
        ends.data[2 * i] = edges[i].low, ends.data[2 * i + 1] = edges[i].high, weights.data[i] = edges[i].weight;
    return py::make_tuple(ends.array, weights.array);
}

}  // namespace clusterkit::bindings
