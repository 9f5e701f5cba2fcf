#pragma once

#include <memory>

#include "core/views.hpp"

namespace clusterkit {

template <class T>
class Space;

/// Some items of a space, arranged so that distances to them are quick. One thread uses it at a time.
template <class T>
class Batch {
  public:
    virtual ~Batch() = default;

    /// Replaces the items; a list of them must outlive its use here.
    virtual void load(Selection items) = 0;

    /// out[i][j] = the distance from item `rows[i]` of `queries` to loaded item j.
    virtual void distances(const Space<T>& queries, Selection rows, T* const* out) = 0;
};

/// Items of any kind with a distance between them, in precision T. Algorithms that need only distances take this.
///
/// Two spaces that meet in one call come from the same fitted metric. A pair has one distance, to the last bit,
/// whichever call computes it.
template <class T>
class Space {
  public:
    virtual ~Space() = default;

    virtual Index size() const = 0;
    /// Roughly the cycles that 16 distances take in a batch, for sizing tasks.
    virtual Index cost() const = 0;
    /// How many items a batch should hold at most, to stay in cache.
    virtual Index batch_size() const = 0;
    /// Whether loading a batch costs more than as many queries do. Such a space's items can stand on either side.
    virtual bool loads_slowly() const { return false; }
    /// Whether distances are looked up, which is quickest for ranges of items.
    virtual bool stored() const { return false; }
    /// False if it calls Python, and so must be used on the calling thread with the GIL.
    virtual bool threaded() const { return true; }

    virtual std::unique_ptr<Batch<T>> batch() const = 0;
};

}  // namespace clusterkit
