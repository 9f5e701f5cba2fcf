#pragma once

#include "core/disjoint_sets.hpp"
#include "neighbors/index.hpp"

namespace clusterkit {

/// The cores of DBSCAN and their clusters, kept right through insertions and removals (Ester, Kriegel, Sander, Wimmer
/// and Xu, 1998). An edit costs a few radius queries, unless a removal comes close to splitting a cluster.
///
/// Items are numbered through the *segments*, indexes that the caller keeps and passes to every call; removed items
/// stay in them. An edit returns false if it gave up because a batch run would be quicker. Then, or if it throws, the
/// object is of no more use.
template <class T>
class IncrementalDbscan {
  public:
    using Segments = Span<const SearchIndex<T>* const>;

    /// Starts from a batch run on one segment.
    IncrementalDbscan(const SearchIndex<T>& index, double eps, Index min_samples, const Context& context);

    /// Takes in the items that the segments have gained.
    bool insert(Segments segments, const Context& context);
    bool remove(Segments segments, Span<const Id> items, const Context& context);

    /// The item that is the `rank`th of those present.
    Id find_present(Index rank) const;

    Index size() const { return present_.size(); }
    Index present_count() const { return present_count_; }

    /// Each core's cluster, numbered in order of their lowest cores; -1 for other items.
    void label_cores(Span<Index> labels);

  private:
    class Editor;
    static constexpr Index kBlock = 1024;

    void add_item();

    double eps_;
    Index min_samples_;
    std::vector<char> present_;
    std::vector<Id> present_by_block_;
    Index present_count_ = 0;
    std::vector<Id> counts_;    ///< Of neighbours: exact below min_samples, and otherwise at most the true number.
    std::vector<Id> clusters_;  ///< For a core, a member of `sets_`; else -1.
    std::vector<Id> marks_;     ///< -1 outside a search for splits.
    DisjointSets sets_;
};

}  // namespace clusterkit
