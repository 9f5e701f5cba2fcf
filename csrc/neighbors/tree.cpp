#include "neighbors/tree.hpp"

#include <numeric>

#include "core/sort.hpp"

namespace clusterkit {
namespace {

/// An id under 32 bits that order its value on the axis being split.
using Entry = std::uint64_t;

/// The top 32 bits of a double, in an order-preserving code. They resolve values close to 0 most finely.
Entry make_entry(double offset, Id id) {
    const auto bits = std::bit_cast<std::int64_t>(offset + 0.0);
    return (Entry(bits ^ (bits >> 63 | INT64_MIN)) & ~Entry{0xffffffff}) | id;
}

template <class T>
class Splitter {
  public:
    Splitter(Matrix<const T> rows, Entry* entries, Node* nodes)
        : rows_(rows), entries_(entries), nodes_(nodes), spreads_(rows.columns) {}

    void split(Index number, const Context& context) {
        Node& node = nodes_[number];
        Entry* const entries = entries_ + node.begin;
        const Index size = node.size(), rank = nodes_[number + 1].size(), step = std::max<Index>(size / kSample, 1);
        if (!choose_axis(node, step) && step > 1) choose_axis(node, 1);
        const T* const column = rows_.data + node.axis;
        const auto value = [&, d = rows_.columns](Entry entry) -> double { return column[Id(entry) * d]; };
        const double a = value(entries[0]), b = value(entries[size / 2]), c = value(entries[size - 1]);
        const double middle = std::max(std::min(a, b), std::min(std::max(a, b), c));
        const auto encode = [&](Index i) { entries[i] = make_entry(value(entries[i]) - middle, Id(entries[i])); };
        if (size > 20'000) {
            parallel_each(context, size, encode);
        } else {
            for (Index i = 0; i < size; ++i) encode(i);
        }
        select_least(entries, size, rank);
        node.split = value(entries[rank - 1]);
    }

    void split_all(Index node, const Context& context) {
        if (nodes_[node].leaf()) return;
        split(node, context);
        split_all(node + 1, context), split_all(nodes_[node].right, context);
    }

  private:
    static constexpr Index kSample = 21;

    /// By the mean absolute difference among every `step`th row; false if those are all equal. The variance would let
    /// a column that is constant but for a few outliers win again and again.
    bool choose_axis(Node& node, Index step) {
        const Index d = rows_.columns;
        T* __restrict const spreads = spreads_.data();
        std::fill_n(spreads, d, 0);
        const Index count = node.size() / step;
        Index shift = count / 2;  // Pairs this far apart link all the rows in one cycle.
        while (std::gcd(shift, count) > 1) ++shift;
        for (Index i = 0; i < count; ++i) {
            const Index other = i + shift < count ? i + shift : i + shift - count;
            const T *const a = rows_[Id(entries_[node.begin + i * step])],
                           *const b = rows_[Id(entries_[node.begin + other * step])];
            for (Index f = 0; f < d; ++f) spreads[f] += std::abs(a[f] - b[f]);
        }
        node.axis = std::max_element(spreads, spreads + d) - spreads;
        return spreads[node.axis] > 0;
    }

    Matrix<const T> rows_;
    Entry* entries_;
    Node* nodes_;
    Buffer<T> spreads_;
};

}  // namespace

Tree::Tree(Index size, Index leaf_size)
    : size_(size),
      leaf_size_(leaf_size),
      leaf_shift_(std::countr_zero(std::size_t(leaf_size))),
      ids_(size + 64),
      leaves_(ceil_div(size, leaf_size)),
      nodes_(2 * leaves_.size() - 1) {
    std::iota(ids_.begin(), ids_.begin() + size, 0);
    std::fill(ids_.begin() + size, ids_.end(), 0);
    lay_out(0, {0, size});
}

void Tree::lay_out(Index node, Range positions) {
    const Index left_leaves = ceil_div(positions.size(), leaf_size_) / 2,
                middle = positions.begin + left_leaves * leaf_size_;
    const Id begin = positions.begin, right = left_leaves ? node + 2 * left_leaves : 0;
    nodes_[node] = {begin, Id(positions.end), right, begin, 0, 0};
    if (right == 0) {
        leaves_[leaf_number(begin)] = node;
        return;
    }
    lay_out(node + 1, {begin, middle}), lay_out(right, {middle, positions.end});
}

template <class T>
Tree::Tree(Matrix<const T> rows, Index leaf_size, const Context& context) : Tree(rows.rows, leaf_size) {
    if (nodes_[0].leaf()) return;
    const Buffer<Entry> entries(size_);
    parallel_each(context, size_, [&](Index i) { entries[i] = i; });
    PerWorker<Splitter<T>> splitters(context, [&] { return Splitter<T>(rows, entries.data(), nodes_.data()); });
    // Level by level while the nodes are large, then whole subtrees, each of which stays in one core's cache.
    std::vector<Index> level{0};
    while (nodes_[level[0]].size() > 8192) {
        parallel_for(context, level.size(), [&](Index i, int worker) { splitters[worker].split(level[i], context); });
        std::vector<Index> next;
        for (const Index node : level) next.insert(next.end(), {node + 1, nodes_[node].right});
        level = std::move(next);
    }
    parallel_for(context, level.size(), [&](Index i, int worker) { splitters[worker].split_all(level[i], context); });
    parallel_each(context, size_, [&](Index i) { ids_[i] = Id(entries[i]); });
    find_least_ids(context);
}

void Tree::find_least_ids(const Context& context) {
    const Buffer<Id> least = summarize<Id>(
        context, [&](const Node& leaf) { return *std::min_element(&ids_[leaf.begin], &ids_[leaf.end]); },
        [](Id left, Id right) { return std::min(left, right); });
    for (Index node = 0; node < node_count(); ++node) nodes_[node].least_id = least[node];
}

template Tree::Tree(Matrix<const float>, Index, const Context&);
template Tree::Tree(Matrix<const double>, Index, const Context&);

}  // namespace clusterkit
