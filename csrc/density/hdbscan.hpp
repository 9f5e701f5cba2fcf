#pragma once

#include <vector>

#include "hierarchy/dendrogram.hpp"

namespace clusterkit {

/// The clusters that a single-linkage tree passes through as the density, lambda = 1 / height, rises (Campello,
/// Moulavi and Sander, 2013). Cluster 0 is the root, and a parent comes before its children.
///
/// Merges of equal height are undone together, so the result does not depend on how the tree broke their ties. A
/// height of 0 counts as half the least positive one. An item of weight w is w copies that part at its core distance.
struct CondensedTree {
    struct Cluster {
        Id parent;
        double birth, size;
        double stability = 0;
        double death = 0;  ///< The last lambda at which anything leaves it.
    };

    CondensedTree(Span<const Merge> merges, Weights weights, const double* cores, double min_cluster_size);

    std::vector<Cluster> clusters;
    std::vector<Id> homes;        ///< The last cluster that each item is in,
    std::vector<double> lambdas;  ///< and the lambda at which it leaves.
};

struct ClusterChoice {
    bool leaves;  ///< Choose the leaves, rather than by excess of mass.
    bool allow_root;
    double epsilon, max_size;
};

/// By item.
struct FlatClusters {
    Index* labels;
    double *probabilities, *outlier_scores;
};

/// Chooses clusters and labels the items, by first appearance. Returns for each label the distance below which a point
/// is still attached to that cluster.
std::vector<double> choose_clusters(const CondensedTree& tree, const ClusterChoice& choice, const FlatClusters& out);

}  // namespace clusterkit
