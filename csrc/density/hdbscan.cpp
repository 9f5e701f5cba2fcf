#include "density/hdbscan.hpp"

#include <array>
#include <cmath>

#include "core/buffer.hpp"
#include "core/disjoint_sets.hpp"

namespace clusterkit {
namespace {

/// Sums in another order must not turn a tie into a win.
constexpr double kTie = 1e-12;

/// By cluster, whether it is chosen. Where one chosen cluster lies within another, the outer one counts.
std::vector<char> choose(const std::vector<CondensedTree::Cluster>& clusters, const ClusterChoice& choice) {
    const Index count = clusters.size();
    std::vector<char> chosen(count, true);
    std::vector<double> below(count);
    for (Index c = count - 1; c >= 0; --c) {
        const CondensedTree::Cluster& cluster = clusters[c];
        if (c == 0) chosen[c] &= choice.allow_root && !choice.leaves;
        if (!choice.leaves && (below[c] > cluster.stability * (1 + kTie) || cluster.size > choice.max_size))
            chosen[c] = false;
        if (c == 0) break;
        below[cluster.parent] += chosen[c] ? cluster.stability : below[c];
        if (choice.leaves) chosen[cluster.parent] = false;
    }
    // A cluster that splits off below epsilon gives way to its first ancestor that does so above it.
    std::vector<Id> heirs(count);
    std::vector<char> covered(count);
    for (Index c = 1; c < count; ++c) {
        const Id parent = clusters[c].parent;
        heirs[c] = 1 / clusters[c].birth > choice.epsilon || (parent == 0 && !choice.allow_root) ? c : heirs[parent];
        covered[c] = covered[parent] || chosen[parent];
    }
    for (Index c = 1; c < count; ++c) {
        if (chosen[c] && !covered[c] && 1 / clusters[c].birth < choice.epsilon) chosen[heirs[c]] = true;
    }
    return chosen;
}

}  // namespace

CondensedTree::CondensedTree(Span<const Merge> merges, Weights weights, const double* cores, double min_cluster_size)
    : homes(merges.size() + 1), lambdas(merges.size() + 1) {
    const Index n = merges.size() + 1;
    // A node is *whole* if it is still connected just below its parent's height. The parts of a merge are the whole
    // nodes under it and under the merges of equal height that it is tied to.
    struct Part {
        double size, height;
        Id large_parts;  ///< Before the way down; then the cluster.
        bool splits, fallen;
    };
    const Buffer<Part> nodes(2 * n - 1);
    double least_height = INFINITY;
    for (Index i = 0; i < n; ++i) {
        nodes[i] = {weights[i], weights[i] >= min_cluster_size ? cores[i] : -1, 0, false, false};
        if (weights[i] > 1 && cores[i] > 0) least_height = std::min(least_height, cores[i]);
    }
    const auto large = [&](const Part& part) { return part.size >= min_cluster_size * (1 - kTie); };
    const auto children = [&](Index i) { return std::array{Index(merges[i].left), Index(merges[i].right)}; };
    for (Index i = 0; i < n - 1; ++i) {
        for (const Index coming : children(std::min(i + 8, n - 2))) __builtin_prefetch(&nodes[coming]);
        Part node{0, merges[i].height, 0, false, false};
        bool weighty = true;
        for (const Index child : children(i)) {
            node.size += nodes[child].size, weighty &= nodes[child].size > 0;
            node.large_parts += nodes[child].height == node.height ? nodes[child].large_parts : large(nodes[child]);
        }
        if (weighty && node.height > 0) least_height = std::min(least_height, node.height);
        nodes[n + i] = node;
    }
    const double zero = least_height < INFINITY ? least_height / 2 : 1;
    const auto lambda_at = [&](double height) { return 1 / (height > 0 ? height : zero); };
    const auto leave = [&](Id cluster, double lambda, double size) {
        if (size == 0) return;
        clusters[cluster].stability += (lambda - clusters[cluster].birth) * size;
        clusters[cluster].death = std::max(clusters[cluster].death, lambda);
    };

    // On the way down, a fallen node's height becomes that at which it fell.
    Part& root = nodes[2 * n - 2];
    clusters.push_back({-1, 0, root.size});
    root.splits = root.large_parts > 1, root.large_parts = 0;
    for (Index i = n - 2; i >= 0; --i) {
        for (const Index coming : children(std::max<Index>(i - 8, 0))) __builtin_prefetch(&nodes[coming]);
        const Part node = nodes[n + i];
        for (const Index number : children(i)) {
            Part& child = nodes[number];
            Id cluster = node.large_parts;
            if (node.fallen || (child.height == node.height && number >= n)) {
                child.splits = node.splits, child.fallen = node.fallen, child.height = node.height;
            } else if (!large(child) || child.height == node.height) {
                leave(cluster, lambda_at(node.height), child.size);
                child.fallen = true, child.height = node.height;
            } else {
                if (node.splits) {
                    leave(cluster, lambda_at(node.height), child.size);
                    clusters.push_back({std::exchange(cluster, clusters.size()), lambda_at(node.height), child.size});
                }
                child.splits = child.large_parts > 1;
            }
            child.large_parts = cluster;
        }
    }
    for (Index i = 0; i < n; ++i) {
        homes[i] = nodes[i].large_parts, lambdas[i] = lambda_at(nodes[i].height);
        if (!nodes[i].fallen) leave(homes[i], lambdas[i], nodes[i].size);
    }
}

std::vector<double> choose_clusters(const CondensedTree& tree, const ClusterChoice& choice, const FlatClusters& out) {
    const auto& clusters = tree.clusters;
    const Index count = clusters.size(), n = tree.homes.size();
    const std::vector<char> chosen = choose(clusters, choice);
    std::vector<Id> owners(count);
    std::vector<double> peaks(count);
    for (Index c = 0; c < count; ++c) {
        const Id above = c ? owners[clusters[c].parent] : -1;
        owners[c] = above < 0 && chosen[c] ? c : above;
    }
    for (Index c = count - 1; c >= 0; --c) {
        peaks[c] = std::max(peaks[c], clusters[c].death);
        if (c) peaks[clusters[c].parent] = std::max(peaks[clusters[c].parent], peaks[c]);
    }
    // Everything is in the root, so as a cluster it keeps only what is dense enough.
    const double root_lambda = choice.epsilon > 0 ? 1 / choice.epsilon : clusters[0].death;
    for (Index i = 0; i < n; ++i) {
        const double lambda = tree.lambdas[i], peak = peaks[tree.homes[i]];
        const Id owner = owners[tree.homes[i]];
        out.labels[i] = owner == 0 && lambda < root_lambda ? -1 : owner;
        out.probabilities[i] = out.labels[i] < 0                 ? 0
                               : lambda >= clusters[owner].death ? 1
                                                                 : lambda / clusters[owner].death;
        out.outlier_scores[i] = lambda == 0 ? 1 : std::max(1 - lambda / peak, 0.0);
    }
    std::vector<double> reaches;
    for (const Index c : number_by_appearance(Span<Index>(out.labels, n), count)) {
        reaches.push_back(c ? 1 / clusters[c].birth : (1 + kTie) / root_lambda);
    }
    return reaches;
}

}  // namespace clusterkit
