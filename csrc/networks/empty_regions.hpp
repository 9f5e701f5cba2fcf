#pragma once

#include <cmath>
#include <numeric>

#include "core/parallel.hpp"
#include "networks/graph.hpp"

namespace clusterkit {

/// For each item, the later items that no third one comes between, from the distances of distinct items.
///
/// A witness is nearer to both than they are to each other or, under `gabriel`, has two entries that add up to no more
/// than theirs, which must then be squares. Near witnesses go first, so it takes about O(n^2 log n); O(n^3) at worst.
inline Lists unobstructed_pairs(Matrix<const double> distances, bool gabriel, const Context& context) {
    const Index n = distances.rows;
    std::vector<std::vector<Id>> kept(n);
    context.begin("testing", n);
    parallel_for(context, n, [&](Index i, int) {
        const double* const own = distances[i];
        std::vector<Id> witnesses(n), open(n - 1 - i);
        std::iota(witnesses.begin(), witnesses.end(), 0), std::iota(open.begin(), open.end(), i + 1);
        witnesses.erase(witnesses.begin() + i);
        const auto nearer = [&](Id a, Id b) { return own[a] < own[b]; };
        const Index near = std::min<Index>(32, n - 1);
        std::partial_sort(witnesses.begin(), witnesses.begin() + near, witnesses.end(), nearer);
        const auto blocks = [&](Id witness, Id j, double gap) {
            return witness != j && (gabriel ? own[witness] + gap <= own[j] : std::max(own[witness], gap) < own[j]);
        };
        for (const Id witness : Span<const Id>(witnesses).first(near))
            std::erase_if(open, [&, line = distances[witness]](Id j) { return blocks(witness, j, line[j]); });
        std::erase_if(open, [&](Id j) {
            const auto rest = Span<const Id>(witnesses).subspan(near);
            return own[j] == INFINITY || (!rest.empty() && own[j] >= own[witnesses[near - 1]] &&
                                          std::ranges::any_of(rest, [&, line = distances[j]](Id witness) {
                                              return blocks(witness, j, line[witness]);
                                          }));
        });
        kept[i].assign(open.begin(), open.end());
        context.advance();
    });
    Lists all;
    for (const std::vector<Id>& some : kept) all.add(some);
    return all;
}

}  // namespace clusterkit
