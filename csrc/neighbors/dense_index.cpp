#include "neighbors/dense_index.hpp"

#include <cstring>

#include "space/sketch.hpp"

namespace clusterkit {
namespace {

using simd::Formula;

template <class T>
class DenseIndex final : public SearchIndex<T> {
  public:
    DenseIndex(const DenseSpace<T>& space, const Context& context)
        : SearchIndex<T>(space, Tree(space.rows(), space.rows().columns <= 9 ? 32 : kTile, context)),
          dense(space),
          d(space.rows().columns),
          measure(space.measure()),
          boxes_(this->tree().node_count() * 2 * d) {
        if (measure.formula == Formula::kSquared) measure.root = false, measure.divisor = 1;
        // Among a few leaves, a search would confirm most of the pairs anyway.
        if (space.size() > 3 * kTile && space.euclidean() && default_precision(d) == Precision::kInt16) {
            const T* sample[27];
            for (Index i = 0; i < 27; ++i) sample[i] = space.rows()[middle_sample(i, space.size())];
            sketcher.emplace(robust_middle(sample, d), space.magnitude(), Precision::kInt16);
        }
        fill_leaves(context);
        for (Index node = this->tree().node_count() - 1; node >= 0; --node) {
            if (this->tree()[node].leaf()) continue;
            const simd::Box<T> left = box(node + 1), right = box(this->tree()[node].right);
            T* const low = &boxes_[node * 2 * d];
            for (Index f = 0; f < d; ++f)
                low[f] = std::min(left.low[f], right.low[f]), low[d + f] = std::max(left.high[f], right.high[f]);
        }
    }

    std::unique_ptr<Scanner<T>> scanner() const override;

    typename SearchIndex<T>::Costs costs() const override {
        const double exact = this->tree().leaf_size() / 16.0 * dense.cost();
        return {measure.formula == Formula::kBrayCurtis ? 0 : 2.2 * exact, sketcher ? d + 15.0 : exact};
    }

    bool confirms() const override { return sketcher.has_value(); }
    void to_distances(Span<T> keys) const override {
        if (squared()) dense.from_squared(keys);
    }

    T stretch(T key, double factor) const override {
        if (dense.on_sphere() && key < INFINITY) return this->to_key(this->to_distance(key) * factor);
        return key * (squared() && dense.measure().root ? factor * factor : factor);
    }

    std::optional<Tree> arrange(const Space<T>& queries, const Context& context) const override {
        if (queries.size() <= this->tree().leaf_size() || this->tree().leaf_count() < 8) return {};
        return Tree(dynamic_cast<const DenseSpace<T>&>(queries).rows(), this->tree().leaf_size(), context);
    }

    simd::Box<T> box(Index node) const { return {&boxes_[node * 2 * d], &boxes_[node * 2 * d + d]}; }
    const T* row_at(Index position) const { return dense.rows()[this->tree().ids()[position]]; }
    const T* panels(const Node& leaf) const { return &panels_[leaf.begin * d]; }
    const float* tile(Index position) const { return &tiles_[position / kTile * sketcher->tile_size()]; }

    /// Points at a leaf's rows; the last one fills the spare places.
    void point_to(const Node& leaf, const T** rows) const {
        for (Index i = 0; i < this->tree().leaf_size(); ++i)
            rows[i] = row_at(std::min<Index>(leaf.begin + i, leaf.end - 1));
    }

    const DenseSpace<T>& dense;
    const Index d;
    simd::Measure<T> measure;  ///< Gives keys.
    std::optional<Sketcher<T>> sketcher;

  private:
    bool squared() const { return measure.formula == Formula::kSquared; }

    void fill_leaves(const Context& context) {
        const Tree& tree = this->tree();
        const Index size = tree.leaf_size();
        if (sketcher) {
            tiles_ = Buffer<float>(tree.leaf_count() * sketcher->tile_size());
        } else {
            panels_ = Buffer<T>(tree.leaf_count() * size * d);
        }
        PerWorker<Buffer<float>> scratch(context, [] { return Buffer<float>(); });
        parallel_ranges(context, tree.leaf_count(), grain_for(size * (d + 10)), [&](Range numbers, int worker) {
            for (Index number = numbers.begin; number < numbers.end; ++number) {
                const Node& leaf = tree[tree.leaf(number)];
                const T* rows[kTile];
                for (Index i = leaf.end; i < std::min(tree.size(), leaf.end + size); ++i) __builtin_prefetch(row_at(i));
                point_to(leaf, rows);
                simd::typed<T>().bound(rows, size, d, &boxes_[tree.leaf(number) * 2 * d]);
                if (sketcher) {
                    sketcher->make_tile(rows, &tiles_[number * sketcher->tile_size()], scratch[worker]);
                } else {
                    simd::typed<T>().pack(rows, size, d, &panels_[leaf.begin * d]);
                }
            }
        });
    }

    Buffer<T> boxes_, panels_;
    Buffer<float> tiles_;
};

/// Scans leaves of panels.
template <class T>
class ExactScanner : public Scanner<T> {
  public:
    explicit ExactScanner(const DenseIndex<T>& index) : index_(index), own_panels_(kTile * index.d, 0) {}

    void load(const Packet<T>& packet) override {
        const Index d = index_.d, lanes = kernels_.lanes;
        packet_ = &packet, queries_ = own_panels_.data();
        if (packet.own_leaf >= 0) {
            queries_ = index_.panels(index_.tree()[packet.own_leaf]);
        } else if (packet.space) {
            point_to_queries();
            kernels_.pack(rows_, packet.size, d, own_panels_.data());
        } else {
            const T* const all = index_.panels(index_.tree()[0]);
            for (Index q = 0; q < packet.size; ++q) {
                const T* const from = all + lane_offset(packet.queries[q]);
                T* const to = &own_panels_[lane_offset(q)];
                for (Index f = 0; f < d; ++f) to[f * lanes] = from[f * lanes];
            }
        }
    }

    void scan(const Node& leaf, TileMask queries, const T* limits, const T* item_limits, Hits<T>& hits) override {
        kernels_.scan_leaf(index_.measure, queries_, queries, index_.panels(leaf), leaf.size(), limits, item_limits,
                           hits);
    }

    bool leans_right(const Node& node, int lane) const override {
        return queries_[lane_offset(lane) + node.axis * kernels_.lanes] > node.split;
    }

    simd::Reach near(Index node, TileMask queries, T floor) override {
        return kernels_.near_box(index_.measure, queries_, queries, index_.box(node), 1 - slop(), floor,
                                 packet_->limits);
    }

    TileMask around(Index node, TileMask queries) override {
        // In Canberra's formula the farther end of an interval need not have the larger term.
        if (index_.measure.formula == Formula::kCanberra) return 0;
        return kernels_.around_box(index_.measure, queries_, queries, index_.box(node), 1 + slop(), packet_->limits);
    }

  protected:
    void point_to_queries() {
        const auto* const other = dynamic_cast<const DenseSpace<T>*>(packet_->space);
        for (Index q = 0; q < kTile; ++q) {
            const Id query = packet_->queries[std::min(q, packet_->size - 1)];
            rows_[q] = other ? other->rows()[query] : index_.row_at(query);
        }
    }

    const DenseIndex<T>& index_;
    const simd::TypedKernels<T>& kernels_ = simd::typed<T>();
    const Packet<T>* packet_ = nullptr;
    const T* rows_[kTile] = {};
    const T* queries_ = nullptr;  ///< As panels.
    Buffer<T> own_panels_;

  private:
    Index lane_offset(Index row) const { return (row & -kernels_.lanes) * index_.d + (row & (kernels_.lanes - 1)); }

    /// Formulas that divide do not round monotonically, so their bounds get some room.
    T slop() const {
        const Formula formula = index_.measure.formula;
        return formula == Formula::kMinkowski || formula == Formula::kCanberra ? 1e-3 : 0;
    }
};

/// Scans leaves of sketches.
template <class T>
class SketchScanner final : public ExactScanner<T> {
  public:
    explicit SketchScanner(const DenseIndex<T>& index)
        : ExactScanner<T>(index),
          sketcher_(*index.sketcher),
          tile_(sketcher_.tile_size()),
          probes_(sketcher_.tile_size()),
          leaf_panels_(kTile * index.d) {}

    void load(const Packet<T>& packet) override {
        packet_ = &packet, queries_ = nullptr;
        this->point_to_queries();
        if (packet.pruning) pack_queries();
        // The sketches' unit leaves room for queries some way beyond the indexed rows, but not for any.
        const auto* const other = static_cast<const DenseSpace<T>*>(packet.space);
        sketched_ = !other || other->magnitude() * sketcher_.unit() < 0x1p52;
        if (!sketched_) return;
        if (packet.own_leaf < 0) sketcher_.make_tile(rows_, tile_.data(), scratch_);
        const float* const tile = packet.own_leaf < 0 ? tile_.data() : index_.tile(packet.queries[0]);
        tolerance_ = sketcher_.tolerance(tile), limits_[0] = NAN;
        for (Index q = 0; q < packet.size; ++q) sketcher_.extract_probe(tile, q, &probes_[q * sketcher_.probe_size()]);
    }

    bool leans_right(const Node& node, int lane) const override { return rows_[lane][node.axis] > node.split; }

    void scan(const Node& leaf, TileMask queries, const T* limits, const T* item_limits, Hits<T>& hits) override {
        if (!sketched_) {
            hits.queries = queries;
            for_bits(queries, [&](int q) { hits.items[q] = first_bits(leaf.size()); });
            return;
        }
        const float* const tile = index_.tile(leaf.begin);
        alignas(64) float item_most[kTile], estimates[kTile * kTile];
        if (std::memcmp(limits, limits_, sizeof limits_) != 0) {
            std::copy_n(limits, kTile, limits_);
            kernels_.limit_estimates(limits, sketcher_.unit(), tolerance_, most_);
        }
        if (item_limits) kernels_.limit_estimates(item_limits, sketcher_.unit(), sketcher_.tolerance(tile), item_most);
        const float* probes[kTile];
        Index count = 0;
        for_bits(queries, [&, size = sketcher_.probe_size()](int q) { probes[count++] = &probes_[q * size]; });
        sketcher_.estimate(probes, count, tile, estimates);
        hits.queries = simd::kernels().within_limits(estimates, queries, first_bits(leaf.size()), most_,
                                                     item_limits ? item_most : nullptr, hits.items);
    }

    void confirm(const Node& leaf, const T* limits, const T* item_limits, Hits<T>& hits) override {
        // One pair on its own costs about as much as 6 in a block, and packing a leaf as much as 50 on their own.
        constexpr Index kMostPairs = 50 + kTile * kTile / 6;
        Index pairs = 0;
        for_bits(hits.queries, [&](int q) { pairs += std::popcount(hits.items[q]); });
        if (pairs > 50 + std::popcount(hits.queries) * kTile / 6) return confirm_block(leaf, limits, item_limits, hits);
        const T *a[kMostPairs], *b[kMostPairs];
        T keys[kMostPairs];
        Index count = 0;
        for_bits(hits.queries, [&](int q) {
            for_bits(hits.items[q],
                     [&](int item) { a[count] = rows_[q], b[count++] = index_.row_at(leaf.begin + item); });
        });
        if (count == 0) return void(hits.queries = 0);
        kernels_.pairs(index_.measure, a, b, count, keys);
        const T* key = keys;
        for_bits(std::exchange(hits.queries, 0), [&](int q) {
            TileMask items = 0;
            for_bits(hits.items[q], [&](int item) {
                const T limit = item_limits ? std::max(limits[q], item_limits[item]) : limits[q];
                items |= TileMask{(hits.keys[q][item] = *key++) <= limit} << item;
            });
            hits.items[q] = items, hits.queries |= TileMask{items != 0} << q;
        });
    }

  private:
    using Base = ExactScanner<T>;
    using Base::index_, Base::kernels_, Base::packet_, Base::rows_, Base::queries_, Base::own_panels_;

    void pack_queries() {
        if (!queries_) kernels_.pack(rows_, packet_->size, index_.d, own_panels_.data());
        queries_ = own_panels_.data();
    }

    void confirm_block(const Node& leaf, const T* limits, const T* item_limits, Hits<T>& hits) {
        const T* rows[kTile];
        TileMask wanted[kTile];
        for_bits(hits.queries, [&](int q) { wanted[q] = hits.items[q]; });
        index_.point_to(leaf, rows);
        pack_queries();
        kernels_.pack(rows, kTile, index_.d, leaf_panels_.data());
        kernels_.scan_leaf(index_.measure, queries_, hits.queries, leaf_panels_.data(), leaf.size(), limits,
                           item_limits, hits);
        for_bits(hits.queries, [&](int q) { hits.queries ^= TileMask{(hits.items[q] &= wanted[q]) == 0} << q; });
    }

    const Sketcher<T>& sketcher_;
    bool sketched_ = false;
    simd::Tolerance tolerance_{};
    T limits_[kTile] = {};
    float most_[kTile];  ///< The limits on estimates that stand for those.
    Buffer<float> tile_, probes_, scratch_;
    Buffer<T> leaf_panels_;
};

template <class T>
std::unique_ptr<Scanner<T>> DenseIndex<T>::scanner() const {
    if (sketcher) return std::make_unique<SketchScanner<T>>(*this);
    return std::make_unique<ExactScanner<T>>(*this);
}

}  // namespace

template <class T>
std::unique_ptr<SearchIndex<T>> dense_index(const DenseSpace<T>& space, const Context& context) {
    return std::make_unique<DenseIndex<T>>(space, context);
}

template std::unique_ptr<SearchIndex<float>> dense_index(const DenseSpace<float>&, const Context&);
template std::unique_ptr<SearchIndex<double>> dense_index(const DenseSpace<double>&, const Context&);

}  // namespace clusterkit
