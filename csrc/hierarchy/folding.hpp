#pragma once

// How the distances between items make up those between clusters, under complete, average and weighted linkage.

#include <algorithm>

#include "hierarchy/agglomerate.hpp"
#include "simd/kernels.hpp"

namespace clusterkit {

/// Folds an item's line of distances into those of its cluster to the same items.
template <class T>
void fold_line(Linkage method, T* line, Id row, Selection items, const double* cores, double share,
               double* __restrict totals) {
    if (cores)
        items.for_each([&](Index j, Id item) { line[j] = std::max<T>(line[j], std::max(cores[row], cores[item])); });
    simd::typed<T>().fold_line(line, items.size(), share, method == Linkage::kComplete, totals);
}

inline double fold(Linkage method, double total, double distance, double share) {
    return method == Linkage::kComplete ? std::max(total, distance) : total + share * distance;
}

}  // namespace clusterkit
