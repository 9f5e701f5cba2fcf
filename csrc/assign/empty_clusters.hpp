#pragma once

#include <queue>

#include "assign/cluster_sums.hpp"

namespace clusterkit {

/// The moves that give each empty cluster, in order, the row that is farthest from its centre (the lowest on a tie).
///
/// Equal rows go together, so that repeats act as a weight does, and no cluster gives up its last rows. Clusters
/// stay empty only if there are too few distinct rows. `squares` has each row's squared distance to its centre.
template <class T>
std::vector<Move> refill_empty_clusters(const Points<T>& points, Weights weights, const Id* labels, const T* squares,
                                        std::vector<Index> counts) {
    std::vector<Id> empty, rows;
    for (Id j = counts.size() - 1; j >= 0; --j) {
        if (counts[j] == 0) empty.push_back(j);
    }
    for (Id row = 0; row < points.size(); ++row) {
        if (squares[row] > 0 && weights[row] > 0) rows.push_back(row);
    }
    const auto nearer = [&](Id a, Id b) { return squares[a] < squares[b]; };
    std::priority_queue farthest(nearer, std::move(rows));
    std::vector<Move> moves;
    std::vector<Id> tied;
    while (!empty.empty() && !(tied.empty() && farthest.empty())) {
        if (tied.empty()) {
            const T square = squares[farthest.top()];
            for (; !farthest.empty() && squares[farthest.top()] == square; farthest.pop())
                tied.push_back(farthest.top());
            std::ranges::sort(tied);
        }
        const Id first = tied[0], donor = labels[first];
        const auto copies = std::stable_partition(
            tied.begin(), tied.end(), [&](Id row) { return labels[row] != donor || !points.same_row(row, first); });
        if (const Index count = tied.end() - copies; count < counts[donor]) {
            counts[donor] -= count;
            std::for_each(copies, tied.end(), [&](Id row) { moves.push_back({row, donor, empty.back()}); });
            empty.pop_back();
        }
        tied.erase(copies, tied.end());
    }
    return moves;
}

}  // namespace clusterkit
