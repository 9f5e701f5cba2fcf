#include <map>
#include <numeric>
#include <unordered_map>

#include "hierarchy/linkage.hpp"
#include "hierarchy/moving_points.hpp"
#include "neighbors/nearest_k.hpp"
#include "space/dense.hpp"
#include "space/rows.hpp"

namespace clusterkit {
namespace {

/// Clusters as centres and sizes. Distances are squared.
struct Centers {
    Centers(Matrix<double> rows, Weights weights, Linkage method) : rows(rows), sizes(rows.rows), method(method) {
        for (Index i = 0; i < rows.rows; ++i) sizes[i] = weights[i];
    }

    Index size() const { return rows.rows; }
    bool alive(Id cluster) const { return sizes[cluster] > 0; }
    double factor(double a, double b) const { return method == Linkage::kWard ? 2 * (a * b) / (a + b) : 1; }

    double distance(Id a, Id b) const {
        return simd::typed<double>().square_to_box(rows[a], {rows[b], rows[b]}, rows.columns) *
               factor(sizes[a], sizes[b]);
    }

    /// The larger survives, since its centre moves less.
    Id merge(Id a, Id b) {
        if (sizes[a] < sizes[b]) std::swap(a, b);
        const double share = method == Linkage::kMedian ? 0.5 : sizes[b] / (sizes[a] + sizes[b]);
        for (Index f = 0; f < rows.columns; ++f) rows[a][f] += share * (rows[b][f] - rows[a][f]);
        sizes[a] += std::exchange(sizes[b], 0);
        return a;
    }

    Matrix<double> rows;
    std::vector<double> sizes;
    Linkage method;
};

struct TreeEngine : Centers {
    TreeEngine(Centers centers, const Context& context)
        : Centers(std::move(centers)), points(rows, sizes, context), context(context) {}

    Link nearest(Id cluster) { return points.tidy(), points.nearest(cluster, method == Linkage::kWard); }

    void find_nearest(const std::vector<Id>& clusters, std::vector<Link>& links) {
        points.tidy(), asked += clusters.size();
        std::vector<std::uint64_t> order;
        for (const Id cluster : clusters) order.push_back(std::uint64_t(points.position(cluster)) << 32 | cluster);
        sort_by_key<std::uint64_t>(context, order, [](std::uint64_t entry) { return entry; });
        parallel_ranges(context, order.size(), 32, [&](Range range, int) {
            for (Index i = range.begin; i < range.end; ++i) links[Id(order[i])] = points.nearest(Id(order[i]), true);
        });
    }

    /// Hubs can make the same clusters ask round after round.
    bool worthwhile(Index merged) const { return context.advance(merged), merged > 0 && asked < 6 * size(); }

    Id merge(Id a, Id b) {
        const Id kept = Centers::merge(a, b);
        points.place(kept, rows[kept], sizes[kept], kept), points.remove(a + b - kept);
        return kept;
    }

    MovingPoints points;
    const Context& context;
    Index asked = 0;
};

/// Ward's nearest neighbours in batches, for dimensions where a tree does not prune. Clusters of like size are indexed
/// together, so that a bound on Ward's distance is a close bound on the Euclidean one.
class WardRounds : public Centers, public Collector<double> {
  public:
    WardRounds(Centers centers, const Context& context)
        : Centers(std::move(centers)),
          context_(context),
          magnitude_(extent<double>({rows.data, rows[rows.rows]}, context).largest),
          left_(size()) {}

    bool worthwhile(Index merged) { return context_.advance(merged), merged >= 4 && (left_ -= merged) > 100; }

    void find_nearest(const std::vector<Id>& clusters, std::vector<Link>& links) {
        std::map<int, std::vector<Id>> classes;
        for (Id i = 0; i < size(); ++i) {
            if (alive(i)) classes[std::floor(kClassesPerDoubling * std::log2(sizes[i]))].push_back(i);
        }
        const DenseSpace<double> all(rows, magnitude_, {simd::Formula::kSquared, rows.columns});
        links_ = links.data();
        for (const Id cluster : clusters) links[cluster] = {};
        if (std::ssize(clusters) == size() &&
            std::ranges::equal(sizes.begin() + 1, sizes.end(), sizes.begin(), sizes.end() - 1)) {
            const auto index = make_index(all, context_);
            nearest_k(*index, Queries<double>(*index, nullptr, context_), 2, 2, 1e300, context_,
                      [&](Id position, auto neighbor) {
                          const Neighbor found = neighbor(neighbor(0).position() == position);
                          links[index->tree().ids()[position]] = {found.key() * sizes[0], found.id()};
                      });
            return;
        }
        std::vector<Id> members;
        for (auto each = classes.begin(); each != classes.end();) {
            for (members.clear(); each != classes.end() && members.size() < kTile; ++each)
                members.insert(members.end(), each->second.begin(), each->second.end());
            const Buffer<double> copy(members.size() * rows.columns);
            least_size_ = INFINITY;
            for (double* out = copy.data(); const Id member : members)
                out = std::copy_n(rows[member], rows.columns, out), least_size_ = std::min(least_size_, sizes[member]);
            const DenseSpace<double> some({copy.data(), std::ssize(members), rows.columns}, magnitude_, all.measure());
            const auto index = make_index(some, context_);
            members_ = members.data(), tree_ = &index->tree();
            search(*index, Queries<double>(&all, {clusters.data(), std::ssize(clusters)}), *this, context_);
        }
    }

    // As a collector.

    void start(Packet<double>& packet) {
        for (Index q = 0; q < packet.size; ++q) set_limit(packet, q);
    }

    void take(Packet<double>& packet, Index leaf, const Hits<double>& hits) {
        for_bits(hits.queries, [&, ids = tree_->ids() + (*tree_)[leaf].begin](int q) {
            const Id own = packet.queries[q];
            for_bits(hits.items[q], [&](int item) {
                const Id other = members_[ids[item]];
                const double distance = hits.keys[q][item] * factor(sizes[own], sizes[other]);
                if (distance < links_[own].distance && other != own) links_[own] = {distance, other};
            });
            set_limit(packet, q);
        });
    }

  private:
    static constexpr double kClassesPerDoubling = 2;

    void set_limit(Packet<double>& packet, int q) const {
        const Id own = packet.queries[q];
        packet.limits[q] = std::min(links_[own].distance / factor(sizes[own], least_size_) * kSameDistance, 1e300);
    }

    const Context& context_;
    double magnitude_, least_size_ = 0;
    Index left_;
    Link* links_ = nullptr;
    const Id* members_ = nullptr;
    const Tree* tree_ = nullptr;
};

/// Each cluster keeps its distances to those that it has an edge to.
class GraphEngine : public Centers {
  public:
    GraphEngine(Csr<double> graph, Centers centers) : Centers(std::move(centers)), edges_(graph.rows) {
        for (Id i = 0; i < graph.rows; ++i) {
            for (Index e = graph.starts[i]; e < graph.starts[i + 1]; ++e) {
                if (graph.indices[e] != i) edges_[i].emplace(graph.indices[e], graph.values[e]);
            }
        }
    }

    Link nearest(Id cluster) const {
        Link best;
        for (const auto& [other, stored] : edges_[cluster]) {
            const double length = has_centers(method) ? distance(cluster, other) : stored;
            if (std::pair(length, other) < std::pair(best.distance, best.other)) best = {length, other};
        }
        return best;
    }

    Id merge(Id a, Id b) {
        const double smaller = std::min(sizes[a], sizes[b]);
        const Id kept = Centers::merge(a, b), gone = a + b - kept;
        const double share = method == Linkage::kWeighted ? 0.5 : smaller / sizes[kept];
        edges_[kept].erase(gone), edges_[gone].erase(kept);
        for (const auto& [other, length] : std::exchange(edges_[gone], {})) {
            double& joint = edges_[kept].emplace(other, length).first->second;
            joint = method == Linkage::kSingle     ? std::min(joint, length)
                    : method == Linkage::kComplete ? std::max(joint, length)
                                                   : joint + share * (length - joint);
            edges_[other].erase(gone), edges_[other][kept] = joint;
        }
        return kept;
    }

  private:
    std::vector<std::unordered_map<Id, double>> edges_;
};

void take_roots(std::vector<Edge>& merges) {
    for (Edge& merge : merges) merge.weight = std::sqrt(merge.weight);
}

}  // namespace

std::vector<Edge> link_centers(Matrix<double> rows, Weights weights, Linkage method, const Context& context) {
    Centers centers(rows, weights, method);
    std::vector<Edge> merges;
    const bool in_rounds = method == Linkage::kWard && rows.rows > 300, wide = rows.columns >= 12;
    std::vector<Id> all(rows.rows);
    std::iota(all.begin(), all.end(), 0);
    context.begin("merging", rows.rows);
    if (in_rounds && wide) {
        WardRounds rounds(std::move(centers), context);
        merge_by_rounds(rounds, all, merges);
        centers = rounds;
    }
    TreeEngine engine(std::move(centers), context);
    if (in_rounds && !wide) merge_by_rounds(engine, all, merges);
    if (reducible(method)) {
        merge_by_chain(engine, merges, context), sort_merges(merges, rows.rows);
    } else {
        merge_by_heap(engine, merges, context);
    }
    return take_roots(merges), merges;
}

std::vector<Edge> link_along(Csr<double> graph, Matrix<double> rows, Weights weights, Linkage method,
                             const Context& context) {
    GraphEngine engine(graph, Centers(rows, weights, method));
    std::vector<Edge> merges;
    merge_by_heap(engine, merges, context);
    if (has_centers(method)) take_roots(merges);
    return merges;
}

}  // namespace clusterkit
