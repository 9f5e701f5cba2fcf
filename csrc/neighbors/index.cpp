#include "neighbors/index.hpp"

#include "neighbors/dense_index.hpp"
#include "neighbors/string_index.hpp"
#include "space/precomputed.hpp"

namespace clusterkit {
namespace {

/// Takes every distance from the space's batches.
template <class T>
class BatchScanner final : public Scanner<T> {
  public:
    explicit BatchScanner(const Space<T>& space) : space_(space), batch_(space.batch()) {}

    void load(const Packet<T>& packet) override { packet_ = &packet; }

    void scan(const Node& leaf, TileMask queries, const T* limits, const T* item_limits, Hits<T>& hits) override {
        Id rows[kTile];
        T* lines[kTile];
        Index count = 0;
        for_bits(queries, [&](int q) { rows[count] = packet_->queries[q], lines[count++] = hits.keys[q]; });
        batch_->load(Range{leaf.begin, leaf.end});
        batch_->distances(packet_->space ? *packet_->space : space_, {rows, count}, lines);
        simd::typed<T>().mark_hits(queries, leaf.size(), limits, item_limits, hits);
    }

  private:
    const Space<T>& space_;
    std::unique_ptr<Batch<T>> batch_;
    const Packet<T>* packet_ = nullptr;
};

/// The same, but with the packet as the batch, which is then loaded only once.
template <class T>
class PacketScanner final : public Scanner<T> {
  public:
    explicit PacketScanner(const Space<T>& space) : space_(space) {}

    void load(const Packet<T>& packet) override {
        const Space<T>* const owner = packet.space ? packet.space : &space_;
        if (owner != std::exchange(owner_, owner)) batch_ = owner->batch();
        batch_->load({packet.queries, packet.size});
    }

    void scan(const Node& leaf, TileMask queries, const T* limits, const T* item_limits, Hits<T>& hits) override {
        T by_item[kTile][kTile], *lines[kTile];
        for (Index item = 0; item < kTile; ++item) lines[item] = by_item[item];
        batch_->distances(space_, Range{leaf.begin, leaf.end}, lines);
        for_bits(queries, [&](int q) {
            for (Index item = 0; item < leaf.size(); ++item) hits.keys[q][item] = by_item[item][q];
        });
        simd::typed<T>().mark_hits(queries, leaf.size(), limits, item_limits, hits);
    }

  private:
    const Space<T>& space_;
    const Space<T>* owner_ = nullptr;
    std::unique_ptr<Batch<T>> batch_;
};

/// Reads only the stored entries.
template <class T>
class GraphScanner final : public Scanner<T> {
  public:
    explicit GraphScanner(const Space<T>& space) : space_(space) {}

    void load(const Packet<T>& packet) override {
        rows_ = packet.queries;
        graph_ = dynamic_cast<const GraphSpace<T>&>(packet.space ? *packet.space : space_).graph();
    }

    void scan(const Node& leaf, TileMask queries, const T* limits, const T* item_limits, Hits<T>& hits) override {
        hits.queries = 0;
        for_bits(queries, [&](int q) {
            hits.items[q] = 0;
            const Index end = graph_.starts[rows_[q] + 1];
            for (Index e = graph_.first_from(rows_[q], leaf.begin); e < end && graph_.indices[e] < leaf.end; ++e) {
                const Index item = graph_.indices[e] - leaf.begin;
                const T key = hits.keys[q][item] = graph_.values[e] + T(0);
                const TileMask hit = key <= limits[q] || (item_limits && key <= item_limits[item]);
                hits.items[q] |= hit << item, hits.queries |= hit << q;
            }
        });
    }

    Index next_neighbor(int lane, Index position) const override {
        const Index entry = graph_.first_from(rows_[lane], position);
        return entry < graph_.starts[rows_[lane] + 1] ? graph_.indices[entry] : -1;
    }

  private:
    const Space<T>& space_;
    const Id* rows_ = nullptr;
    Csr<T> graph_{};
};

/// The items in their own order, without boxes.
template <class T, class OwnScanner>
class PlainIndex final : public SearchIndex<T> {
  public:
    explicit PlainIndex(const Space<T>& space) : SearchIndex<T>(space, Tree(space.size(), kTile)) {}

    std::unique_ptr<Scanner<T>> scanner() const override { return std::make_unique<OwnScanner>(this->space()); }
    typename SearchIndex<T>::Costs costs() const override { return {0, 4.0 * this->space().cost()}; }
    bool is_graph() const override { return std::is_same_v<OwnScanner, GraphScanner<T>>; }
};

}  // namespace

// Floats that are not negative are ordered as their bits are, so this is a bisection.
template <class T>
T SearchIndex<T>::to_key(double radius) const {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    Bits low = 0, high = std::bit_cast<Bits>(std::numeric_limits<T>::max());
    while (low < high) {
        const Bits middle = high - (high - low) / 2;
        to_distance(std::bit_cast<T>(middle)) <= radius ? low = middle : high = middle - 1;
    }
    return std::bit_cast<T>(low);
}

template <class T>
std::unique_ptr<SearchIndex<T>> make_index(const Space<T>& space, const Context& context) {
    if (const auto* dense = dynamic_cast<const DenseSpace<T>*>(&space); dense && dense->complete())
        return dense_index(*dense, context);
    if (const auto* strings = dynamic_cast<const StringSpace<T>*>(&space)) return string_index(*strings, context);
    if (space.loads_slowly()) return std::make_unique<PlainIndex<T, PacketScanner<T>>>(space);
    if (dynamic_cast<const GraphSpace<T>*>(&space)) return std::make_unique<PlainIndex<T, GraphScanner<T>>>(space);
    return std::make_unique<PlainIndex<T, BatchScanner<T>>>(space);
}

#define INSTANTIATE(T)             \
    template class SearchIndex<T>; \
    template std::unique_ptr<SearchIndex<T>> make_index(const Space<T>&, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
