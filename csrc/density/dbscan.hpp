#pragma once

#include "neighbors/index.hpp"

namespace clusterkit {

/// Which cluster a point joins when cores of several reach it.
enum class Border { kLowest, kNearest };

/// DBSCAN (Ester, Kriegel, Sander and Xu, 1996) in O(n) memory. Clusters are numbered in order of their lowest cores,
/// and noise is -1. An item of weight 0 is never a core. `weights`, `labels` and `is_core` are by id.
template <class T>
void dbscan(const SearchIndex<T>& index, double eps, double min_samples, Weights weights, Border border, Index* labels,
            bool* is_core, const Context& context);

/// The components of the cores under eps, numbered in order of their lowest ids; -1 for other items. All by position.
template <class T>
Buffer<Id> cluster_cores(const SearchIndex<T>& index, const bool* is_core, double eps, const Context& context);

/// The clusters of an index's cores, ready for placing other points.
template <class T>
class Cores {
  public:
    /// `labels` is by position, and negative for an item that is no core.
    Cores(const SearchIndex<T>& index, Buffer<Id> labels, const Context& context);

    /// Gives each of the rows of `queries` the cluster of a core within eps, or -1. Under Border::kNearest,
    /// `distances` gets how far that core is.
    void place(const Space<T>& queries, double eps, Border border, Index* labels, T* distances,
               const Context& context) const;
    /// The same for some of the index's own positions; `labels` is by id.
    void place(Selection positions, double eps, Border border, Index* labels, const Context& context) const;

    const Buffer<Id>& labels() const { return labels_; }

  private:
    class Placer;

    const SearchIndex<T>& index_;
    Buffer<Id> labels_;
    Buffer<std::uint32_t> lowest_;  ///< The lowest label in each node; a negative one wraps round to the highest.
};

}  // namespace clusterkit
