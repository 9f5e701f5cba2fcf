#pragma once

#include <utility>

#include "core/parallel.hpp"

namespace clusterkit {

/// Stable counting sort: calls `place(i, position)` for each i below `size`, in parallel. `key(i)` is below `keys`.
template <class Key, class Place>
void counting_sort(const Context& context, Index size, Index keys, Key key, Place place) {
    const Index grain = std::max({Index{1} << 14, 8 * keys, ceil_div(size, 256)});
    const Index chunks = ceil_div(size, grain), stride = round_up(keys, 16);
    std::vector<Index> next(chunks * stride);
    parallel_ranges(context, size, grain, [&](Range range, int) {
        Index* const counts = &next[range.begin / grain * stride];
        for (Index i = range.begin; i < range.end; ++i) ++counts[key(i)];
    });
    Index position = 0;
    for (Index value = 0; value < keys; ++value) {
        for (Index chunk = 0; chunk < chunks; ++chunk)
            position += std::exchange(next[chunk * stride + value], position);
    }
    parallel_ranges(context, size, grain, [&](Range range, int) {
        Index* const positions = &next[range.begin / grain * stride];
        for (Index i = range.begin; i < range.end; ++i) place(i, positions[key(i)]++);
    });
}

}  // namespace clusterkit
