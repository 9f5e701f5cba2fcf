#pragma once

#include <vector>

#include "core/context.hpp"
#include "simd/kernels.hpp"
#include "space/space.hpp"

namespace clusterkit {

/// Items of a space, listed group by group.
struct Grouping {
    const Id* items;
    const Index* starts;  ///< Where each group begins in the list, and then where the last ends.
    Index count;

    Range places(Index group) const { return {starts[group], starts[group + 1]}; }
    Selection all() const { return {items, starts[count]}; }
    Selection operator[](Index group) const { return all().part(places(group)); }
};

/// A run of places in the list of some groups, within one group.
struct Band {
    Id group;
    Range places;
};

/// Cuts each group into bands of at most `height` items.
std::vector<Band> cut_into_bands(const Grouping& groups, Index height);

/// Adds to `totals`, by place, the distances from each of `rows` to the `targets` of its own group.
template <class T>
void within_groups(const Space<T>& space, const Grouping& rows, const Grouping& targets, simd::Totals* totals,
                   const Context& context);

}  // namespace clusterkit
