#pragma once

#include <algorithm>
#include <limits>

#include "core/views.hpp"

namespace clusterkit {

/// An undirected edge, ordered by weight and then by its ends. Under this order a minimum spanning tree is unique.
struct Edge {
    double weight = std::numeric_limits<double>::infinity();
    Id low = -1, high = -1;

    static Edge between(Id a, Id b, double weight) { return {weight, std::min(a, b), std::max(a, b)}; }

    bool operator<(const Edge& other) const {
        return weight != other.weight ? weight < other.weight : low != other.low ? low < other.low : high < other.high;
    }
};

}  // namespace clusterkit
