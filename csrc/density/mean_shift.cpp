#include "density/mean_shift.hpp"

#include <numeric>

#include "neighbors/balls.hpp"
#include "space/rows.hpp"

namespace clusterkit {
namespace {

/// The mean of the rows in a ball around each query. Nodes that lie inside a ball add their own means whole. All sums
/// are of offsets from the query, so a far origin costs no digits.
class BallMeans : public Collector<double> {
  public:
    BallMeans(const SearchIndex<double>& index, double radius, Matrix<double> queries, Index* counts, bool* moved,
              const Context& context)
        : tree_(index.tree()),
          d_(queries.columns),
          radius_(radius),
          limit_(index.to_key(radius)),
          queries_(queries),
          counts_(counts),
          moved_(moved),
          rows_(tree_.size() * d_),
          means_(tree_.node_count() * d_, 0) {
        const Matrix<const double> rows = dynamic_cast<const DenseSpace<double>&>(index.space()).rows();
        parallel_each(context, tree_.size(),
                      [&](Index position) { std::copy_n(rows[tree_.ids()[position]], d_, &rows_[position * d_]); });
        for (Index number = tree_.node_count() - 1; number >= 0; --number) {
            const Node& node = tree_[number];
            double* const mean = &means_[number * d_];
            const double* const base = &rows_[node.begin * d_];
            if (node.leaf()) {
                for (Index i = node.begin; i < node.end; ++i) add(mean, &rows_[i * d_], base, 1);
            } else {
                for (const Index child : {number + 1, Index{node.right}})
                    add(mean, &means_[child * d_], base, tree_[child].size());
            }
            for (Index f = 0; f < d_; ++f) mean[f] = base[f] + mean[f] / node.size();
        }
    }

    bool absorbs() const { return true; }
    void prepare(Index slots) { sums_ = Buffer<double>(slots * kTile * (d_ + 1)); }

    void start(Packet<double>& packet) {
        std::fill_n(sum_of(packet, 0), packet.size * (d_ + 1), 0);
        std::fill_n(packet.limits, packet.size, limit_);
    }

    void absorb(Packet<double>& packet, Index node, TileMask queries) {
        for_bits(queries, [&](int q) {
            add(sum_of(packet, q), &means_[node * d_], queries_[packet.queries[q]], tree_[node].size());
            sum_of(packet, q)[d_] += tree_[node].size();
        });
    }

    void take(Packet<double>& packet, Index leaf, const Hits<double>& hits) {
        for_bits(hits.queries, [&, rows = &rows_[tree_[leaf].begin * d_]](int q) {
            double* const sum = sum_of(packet, q);
            simd::kernels().add_offsets(rows, hits.items[q], queries_[packet.queries[q]], d_, sum);
            sum[d_] += std::popcount(hits.items[q]);
        });
    }

    void finish(Packet<double>& packet) {
        for (Index q = 0; q < packet.size; ++q) {
            const Id seed = packet.queries[q];
            const double *sum = sum_of(packet, q), count = counts_[seed] = sum[d_];
            moved_[seed] = count > 0 && std::sqrt(simd::typed<double>().squared_norm(sum, d_)) / count > 1e-3 * radius_;
            for (Index f = 0; count > 0 && f < d_; ++f) queries_[seed][f] += sum[f] / count;
        }
    }

  private:
    double* sum_of(const Packet<double>& packet, Index q) const { return &sums_[(packet.slot * kTile + q) * (d_ + 1)]; }

    void add(double* sum, const double* row, const double* base, double times) const {
        for (Index f = 0; f < d_; ++f) sum[f] += times * (row[f] - base[f]);
    }

    const Tree& tree_;
    const Index d_;
    const double radius_, limit_;
    const Matrix<double> queries_;
    Index* const counts_;
    bool* const moved_;
    Buffer<double> rows_, means_, sums_;  ///< By position, by node, and by query with the count last.
};

}  // namespace

Index shift_to_modes(const SearchIndex<double>& index, double bandwidth, Index max_iterations, Matrix<double> seeds,
                     Index* counts, const Context& context) {
    const auto& rows = dynamic_cast<const DenseSpace<double>&>(index.space());
    const double reach = extent<double>({seeds.data, seeds[seeds.rows]}, context).largest;
    const DenseSpace<double> space(seeds, std::max(reach, rows.magnitude()), rows.measure());
    const Queries<double> all(index, &space, context);
    std::vector<Id> moving(seeds.rows);
    for (Index i = 0; i < seeds.rows; ++i) moving[i] = all.chosen[i];
    const Buffer<bool> moved(seeds.rows);
    BallMeans means(index, bandwidth, seeds, counts, moved.data(), context);
    for (Index iterations = 0;; ++iterations) {
        context.begin("shifting", moving.size());
        search(index, Queries<double>(&space, {moving.data(), std::ssize(moving)}), means, context);
        std::erase_if(moving, [&](Id seed) { return !moved[seed]; });
        if (moving.empty() || iterations == max_iterations) return iterations;
    }
}

void thin_out(const SearchIndex<double>& index, double radius, bool* kept, const Context& context) {
    const Id* const ids = index.tree().ids();
    std::fill_n(kept, index.size(), true);
    Walker<double> walker(index, context);
    Packet<double> packet;
    packet.space = &index.space(), packet.size = 1;
    EveryHit drop(index.tree(), index.to_key(radius), [&](const Packet<double>& from, int, Id position, double) {
        kept[ids[position]] &= ids[position] <= from.queries[0];
    });
    for (Id id = 0; id < index.size(); ++id) {
        if (kept[id]) packet.queries[0] = id, walker.run(packet, drop);
    }
}

}  // namespace clusterkit
