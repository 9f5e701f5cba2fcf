#include "hierarchy/dendrogram.hpp"

#include <cmath>

#include "core/buffer.hpp"
#include "core/disjoint_sets.hpp"

namespace clusterkit {

void merge_along(Span<const Edge> edges, Span<Merge> merges) {
    const Index n = merges.size() + 1;
    struct Part {
        Id parent, size;
        std::uint32_t node;
    };
    const Buffer<Part> parts(n);
    for (Id i = 0; i < n; ++i) parts[i] = {i, 1, std::uint32_t(i)};
    const auto find = [&](Id i) {
        while (parts[i].parent != i) i = parts[i].parent = parts[parts[i].parent].parent;
        return i;
    };
    Index made = 0;
    const auto join = [&](Id a, Id b, double height) {
        if ((a = find(a)) == (b = find(b))) return;
        if (parts[a].size < parts[b].size) std::swap(a, b);
        const auto [left, right] = std::minmax(parts[a].node, parts[b].node);
        merges[made] = {double(left), double(right), height, double(parts[a].size += parts[b].size)};
        parts[b].parent = a, parts[a].node = n + made++;
    };
    for (std::size_t i = 0; i < edges.size(); ++i) {
        const Edge& coming = edges[std::min(i + 16, edges.size() - 1)];
        __builtin_prefetch(&parts[coming.low]), __builtin_prefetch(&parts[coming.high]);
        join(edges[i].low, edges[i].high, edges[i].weight);
    }
    for (Id i = 1; i < n && made < n - 1; ++i) join(0, i, INFINITY);
}

Index find_malformed(Span<const Merge> merges) {
    const Index n = merges.size() + 1;
    std::vector<bool> used(2 * n);
    for (Index i = 0; i < n - 1; ++i) {
        for (const double child : {merges[i].left, merges[i].right}) {
            if (!(child >= 0 && child < n + i) || child != std::floor(child) || used[child]) return i;
            used[child] = true;
        }
        if (std::isnan(merges[i].height)) return i;
    }
    return -1;
}

void cut(Span<const Merge> merges, Index count, double height, Span<Index> labels) {
    const Index n = labels.size();
    std::vector<char> made(n + count, true);
    for (Index i = 0; i < count; ++i)
        made[n + i] = merges[i].height <= height && made[merges[i].left] && made[merges[i].right];
    std::vector<Index> tops(n + count);
    std::iota(tops.begin(), tops.end(), 0);
    for (Index i = count - 1; i >= 0; --i) {
        if (made[n + i]) tops[merges[i].left] = tops[merges[i].right] = tops[n + i];
    }
    std::copy_n(tops.begin(), n, labels.begin());
    number_by_appearance(labels, n + count);
}

void label_components(Span<const Index> ends, Span<Index> labels) {
    DisjointSets sets(labels.size());
    for (std::size_t i = 0; i < ends.size(); i += 2) sets.unite(ends[i], ends[i + 1]);
    for (Index i = 0; i < sets.size(); ++i) labels[i] = sets.find(i);
    number_by_appearance(labels, sets.size());
}

void spread_labels(Span<const Edge> edges, Span<Index> labels) {
    DisjointSets sets(labels.size());
    for (const Edge& edge : edges) {
        const Id a = sets.find(edge.low), b = sets.find(edge.high);
        if (labels[a] >= 0 && labels[b] >= 0) continue;
        labels[a] = labels[b] = std::max(labels[a], labels[b]);
        sets.unite(a, b);
    }
    for (Index i = 0; i < std::ssize(labels); ++i) labels[i] = labels[sets.find(i)];
}

}  // namespace clusterkit
