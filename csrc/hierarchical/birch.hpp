#pragma once

#include <cmath>
#include <vector>

#include "core/buffer.hpp"
#include "core/context.hpp"

namespace clusterkit {

/// BIRCH's tree (Zhang, Ramakrishnan and Livny, 1996) on the stable features of Lang and Schubert (2020): a weight, a
/// mean, and the sum of squared deviations from it.
class FeatureTree {
  public:
    /// The tree is saved as its entries in preorder. A record is an entry's weight, its scatter, the number of entries
    /// in the node below it or 0, and its mean. The first record stands for the root.
    static constexpr Index kHeader = 3;

    FeatureTree(Index d, Index branching, double threshold, Index most_leaves, Matrix<const double> saved);

    /// Adds a row to the nearest leaf entry if their radius stays within the threshold, and else as a new one. Beyond
    /// `most_leaves` entries, the threshold rises and the entries are inserted again.
    void insert(const double* row, const Context& context);

    double threshold() const { return std::sqrt(limit_); }
    std::vector<double> save() const;

  private:
    struct Entry {
        double weight, scatter;
        Id child;  ///< -1 in a leaf.
    };
    struct Branch {
        std::vector<Entry> entries;
        Buffer<double> panels;  ///< Their means.
    };

    void add(const double* mean, Entry feature);
    void shrink();
    void split(Id node);
    Id make_node();
    void append(Id node, const double* mean, Entry entry);
    void put(Id node, Index place, const double* mean, Entry entry);
    void get(Id node, Index place, double* mean) const;
    void absorb(Id node, Index place, const double* mean, const Entry& feature, double square);
    Entry summarize(Id node, double* mean) const;
    double* lane(Id node, Index place) const {
        return &nodes_[node].panels[(place & -lanes_) * d_ + (place & (lanes_ - 1))];
    }

    Index d_, lanes_, branching_, most_leaves_, leaves_ = 0;
    double limit_;  ///< The threshold, squared.
    std::vector<Branch> nodes_;
    Id root_;
    std::vector<std::pair<Id, Index>> path_;
};

}  // namespace clusterkit
