#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "simd/kernels.hpp"

namespace clusterkit {

/// Each centre's place in an order that tends to keep near centres together, in O(k d log k).
///
/// A run of centres is sorted along the line between two far ones and cut at its widest gap near the middle.
template <class T>
std::vector<Id> rank_by_closeness(Matrix<const T> centers) {
    const Index k = centers.rows;
    std::vector<std::pair<double, Id>> order(k);
    for (Id j = 0; j < k; ++j) order[j].second = j;
    std::vector<const T*> rows(k), repeated(k);
    std::vector<T> squares(k);
    std::vector<Range> runs{{0, k}};
    while (!runs.empty()) {
        const Range run = runs.back();
        runs.pop_back();
        const Index size = run.size();
        if (size < 3) continue;
        const auto part = order.begin() + run.begin;
        for (Index i = 0; i < size; ++i) rows[i] = centers[part[i].second];
        const auto farthest_from = [&](const T* from) {
            std::fill_n(repeated.begin(), size, from);
            simd::typed<T>().pairs({simd::Formula::kSquared, centers.columns}, rows.data(), repeated.data(), size,
                                   squares.data());
            return rows[std::max_element(squares.begin(), squares.begin() + size) - squares.begin()];
        };
        const T* const far_end = farthest_from(farthest_from(rows[0]));
        for (Index i = 0; i < size; ++i) part[i].first = squares[i];
        farthest_from(far_end);
        for (Index i = 0; i < size; ++i) part[i].first -= squares[i];
        std::sort(part, part + size);
        Index cut = size / 2;
        for (Index i = size / 4 + 1; i < size - size / 4; ++i) {
            if (part[i].first - part[i - 1].first > part[cut].first - part[cut - 1].first) cut = i;
        }
        runs.push_back({run.begin, run.begin + cut});
        runs.push_back({run.begin + cut, run.end});
    }
    std::vector<Id> ranks(k);
    for (Index i = 0; i < k; ++i) ranks[order[i].second] = i;
    return ranks;
}

}  // namespace clusterkit
