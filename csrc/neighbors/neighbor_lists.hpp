#pragma once

#include "neighbors/nearest_k.hpp"

namespace clusterkit {

/// Each position's nearest few, and a bound on all the others.
template <class T>
struct NeighborLists {
    NeighborLists(Index n, Index width)
        : width(width), keys(n * width), positions(n * width), counts(n), floors(n), floor_ids(n) {}

    template <class NeighborAt>
    void set(Id position, NeighborAt neighbor) {
        Index count = 0;
        for (Index i = 0; i < width; ++i) {
            keys[position * width + count] = neighbor(i).key(),
                                    positions[position * width + count] = neighbor(i).position();
            count += int{neighbor(i).found()} & (neighbor(i).position() != position);
        }
        counts[position] = count, floors[position] = neighbor(width - 1).key(),
        floor_ids[position] = neighbor(width - 1).id();
    }

    Index width;
    Buffer<T> keys;
    Buffer<Id> positions;
    Buffer<std::uint8_t> counts;
    Buffer<T> floors;      ///< No unlisted item has a lower key,
    Buffer<Id> floor_ids;  ///< and those with an equal one have higher ids than this.
    bool pruning = true;   ///< Whether boxes were of use in finding them.
};

}  // namespace clusterkit
