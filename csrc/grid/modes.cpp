#include "grid/modes.hpp"

#include <cmath>

#include "cells/adjacency.hpp"
#include "core/edge.hpp"
#include "core/key_table.hpp"

namespace clusterkit {

void climb_to_modes(Matrix<const Id> cells, const double* counts, double ratio, double significance, Id* modes,
                    const Context& context) {
    const Id n = cells.rows;
    const auto above = [&](Id a, Id b) { return counts[a] != counts[b] ? counts[a] > counts[b] : a < b; };
    DisjointSets plateaus(n);
    std::vector<Id> uphill(n);
    std::iota(uphill.begin(), uphill.end(), 0);
    const auto offer = [&](Id cell, Id higher) { uphill[cell] = above(higher, uphill[cell]) ? higher : uphill[cell]; };
    AdjacentCells(cells, true, context, [&](Id a, Id b) {
        counts[a] == counts[b] ? void(plateaus.unite(a, b)) : counts[a] < counts[b] ? offer(a, b) : offer(b, a);
    }).run();
    for (Id cell = 0; cell < n; ++cell) {
        if (const Id first = plateaus.find(cell); first != cell) offer(first, uphill[cell]), uphill[cell] = first;
    }
    const auto top = [&](Id cell) {
        while (uphill[cell] != cell) cell = uphill[cell] = uphill[uphill[cell]];
        return cell;
    };
    for (Id cell = 0; cell < n; ++cell) modes[cell] = top(cell);

    KeyTable pairs;
    std::vector<Edge> saddles;  // Weighted by minus their heights.
    AdjacentCells(cells, true, context, [&](Id a, Id b) {
        if (modes[a] == modes[b]) return;
        const Edge saddle = Edge::between(modes[a], modes[b], -std::min(counts[a], counts[b]));
        const Id place = pairs.add(std::int64_t{saddle.low} << 32 | saddle.high);
        place == std::ssize(saddles) ? saddles.push_back(saddle)
                                     : void(saddles[place] = std::min(saddles[place], saddle));
    }).run();
    std::sort(saddles.begin(), saddles.end());
    for (const Edge& saddle : saddles) {
        Id lower = top(saddle.low), higher = top(saddle.high);
        if (above(lower, higher)) std::swap(lower, higher);
        const double peak = counts[lower], height = -saddle.weight;
        if (height >= ratio * peak || peak - height < significance * std::sqrt(peak + height)) uphill[lower] = higher;
    }
    for (Id cell = 0; cell < n; ++cell) modes[cell] = top(cell);
}

}  // namespace clusterkit
