#include "density/dbscan.hpp"

#include "core/disjoint_sets.hpp"
#include "neighbors/balls.hpp"

namespace clusterkit {
namespace {

/// Unites the cores that are within a limit of each other. Each leaf looks only at itself and those before it.
///
/// A node whose cores are known to be one set has a *delegate* among them, and queries already in that set pass it by.
/// So however large eps is, a leaf scans little more than is needed to join each set once.
template <class T>
class Linker : public Collector<T> {
  public:
    Linker(const SearchIndex<T>& index, const bool* is_core, double eps, DisjointSets& sets, const Context& context)
        : tree_(index.tree()),
          limit_(index.to_key(eps)),
          dear_keys_(index.confirms()),
          sets_(sets),
          cores_(tree_.leaf_count()) {
        const auto note_cores = [&](const Node& leaf) {
            TileMask cores = 0;
            for (Index i = 0; i < leaf.size(); ++i) cores |= TileMask{is_core[leaf.begin + i]} << i;
            return (cores_[tree_.leaf_number(leaf.begin)] = cores) ? kUnknown : kNoCores;
        };
        delegates_ = tree_.summarize<Id>(context, note_cores, [](Id left, Id right) { return std::max(left, right); });
    }

    void prepare(Index slots) { states_.resize(slots); }

    void start(Packet<T>& packet) {
        packet.active = cores_of(tree_[packet.own_leaf]);
        std::fill_n(packet.limits, packet.size, limit_);
        states_[packet.slot].count = 0;
    }

    TileMask enter(Packet<T>& packet, Index node, TileMask queries) {
        if (tree_[node].begin > packet.queries[0]) return 0;
        const Id delegate = delegate_of(node);
        if (delegate < 0) return delegate == kNoCores ? 0 : queries;
        const Id root = sets_.find(delegate);
        for (const Group& group : groups_of(packet)) queries &= group.root == root ? ~group.queries : ~TileMask{};
        return queries;
    }

    void narrow(const Packet<T>& packet, const Node& leaf, Hits<T>& hits) {
        keep_hits(hits, [cores = cores_of(leaf)](int) { return cores; });
        if (!dear_keys_ || !hits.queries || leaf.begin == packet.queries[0]) return;
        Id roots[kTile] = {};
        TileMask items = 0;
        for_bits(hits.queries, [&](int q) { items |= hits.items[q]; });
        for_bits(items, [&](int item) { roots[item] = sets_.find(leaf.begin + item); });
        for (const Group& group : groups_of(packet)) {
            if (!(group.queries & hits.queries)) continue;
            const TileMask joined = simd::kernels().matching(roots, group.root);
            keep_hits(hits, [&](int q) { return group.queries >> q & 1 ? ~joined : ~TileMask{}; });
        }
    }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        if (leaf == packet.own_leaf) return form_groups(packet, hits);
        const bool one_set = shared_load(delegates_[leaf]) >= 0;
        bool united = false;
        for (const Group& group : groups_of(packet)) {
            TileMask items = 0;
            for_bits(group.queries & hits.queries, [&](int q) { items |= hits.items[q]; });
            for_bits(one_set ? items & -items : items,
                     [&](int item) { sets_.unite(group.root, tree_[leaf].begin + item), united = true; });
        }
        if (united) regroup(states_[packet.slot]);
        if (!one_set) seek_delegate(leaf);
    }

    void finish(Packet<T>& packet) {
        const State& state = states_[packet.slot];
        if (state.count == 1) shared_store(delegates_[packet.own_leaf], state.groups[0].root);
    }

  private:
    static constexpr Id kUnknown = -1, kNoCores = -2;

    /// Queries that are one set. Other threads may have put its root under another since.
    struct Group {
        TileMask queries;
        Id root;
    };
    struct State {
        Group groups[kTile];
        Index count;
    };

    TileMask cores_of(const Node& leaf) const { return cores_[tree_.leaf_number(leaf.begin)]; }
    Span<const Group> groups_of(const Packet<T>& packet) const {
        return Span<const Group>(states_[packet.slot].groups).first(states_[packet.slot].count);
    }

    Id delegate_of(Index node) {
        const Id known = shared_load(delegates_[node]);
        if (known != kUnknown || tree_[node].leaf()) return known;
        const Id left = shared_load(delegates_[node + 1]), right = shared_load(delegates_[tree_[node].right]);
        if (left == kUnknown || right == kUnknown || (left >= 0 && right >= 0 && sets_.find(left) != sets_.find(right)))
            return kUnknown;
        shared_store(delegates_[node], std::max(left, right));
        return std::max(left, right);
    }

    void seek_delegate(Index leaf) {
        const Id first = tree_[leaf].begin;
        TileMask cores = cores_of(tree_[leaf]);
        const Id root = sets_.find(first + std::countr_zero(cores));
        while (cores && sets_.find(first + std::countr_zero(cores)) == root) cores &= cores - 1;
        if (!cores) shared_store(delegates_[leaf], root);
    }

    /// The components of a leaf on its own, by breadth-first search on the masks.
    void form_groups(const Packet<T>& packet, const Hits<T>& hits) {
        State& state = states_[packet.slot];
        for (TileMask left = packet.active; left;) {
            const Id first = packet.queries[std::countr_zero(left)];
            TileMask members = left & -left;
            for (TileMask fresh = members; fresh && members != left; members |= fresh) {
                TileMask reached = 0;
                for_bits(fresh & hits.queries, [&](int q) { reached |= hits.items[q]; });
                fresh = reached & left & ~members;
            }
            for_bits(members & (members - 1), [&](int q) { sets_.unite(first, packet.queries[q]); });
            state.groups[state.count++] = {members, first};
            left &= ~members;
        }
        regroup(state);
    }

    void regroup(State& state) {
        Index kept = 0;
        for (Index i = 0; i < state.count; ++i) {
            const Group group{state.groups[i].queries, sets_.find(state.groups[i].root)};
            Group* const same = std::ranges::find(state.groups, state.groups + kept, group.root, &Group::root);
            same == state.groups + kept ? void(state.groups[kept++] = group) : void(same->queries |= group.queries);
        }
        state.count = kept;
    }

    const Tree& tree_;
    const T limit_;
    const bool dear_keys_;  ///< Whether a hit costs more to confirm than to look up.
    DisjointSets& sets_;
    Buffer<TileMask> cores_;  ///< By leaf number.
    Buffer<Id> delegates_;
    std::vector<Apart<State>> states_;
};

}  // namespace

template <class T>
Buffer<Id> cluster_cores(const SearchIndex<T>& index, const bool* is_core, double eps, const Context& context) {
    const Tree& tree = index.tree();
    DisjointSets sets(tree.size());
    Linker<T> linker(index, is_core, eps, sets, context);
    context.begin("linking", tree.size());
    search(index, Queries<T>(index, nullptr, context), linker, context);

    Buffer<Id> labels(tree.size()), lowest(tree.size());
    parallel_each(context, tree.size(), [&](Index position) {
        labels[position] = is_core[position] ? sets.find(position) : -1, lowest[position] = tree.ids()[position];
    });
    parallel_each(context, tree.size(), [&](Index position) {
        if (labels[position] < 0) return;
        Id& least = lowest[labels[position]];
        for (Id id = tree.ids()[position], seen = shared_load(least);
             id < seen && !__atomic_compare_exchange_n(&least, &seen, id, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {
        }
    });
    std::vector<Id> roots =
        parallel_filter(context, tree.size(), [&](Index position) { return labels[position] == position; });
    std::ranges::sort(roots, {}, [&](Id root) { return lowest[root]; });
    for (Index number = 0; number < std::ssize(roots); ++number) lowest[roots[number]] = number;
    parallel_each(context, tree.size(), [&](Index position) {
        if (labels[position] >= 0) labels[position] = lowest[labels[position]];
    });
    return labels;
}

template <class T>
class Cores<T>::Placer : public Collector<T> {
  public:
    Placer(const Cores& cores, const Queries<T>& queries, double eps, Border border, Index* out, T* distances)
        : cores_(cores),
          queries_(queries),
          limit_(cores.index_.to_key(eps)),
          nearest_(border == Border::kNearest),
          out_(out),
          distances_(distances) {}

    void prepare(Index slots) { states_.resize(slots); }

    void start(Packet<T>& packet) {
        std::fill_n(packet.limits, packet.size, limit_);
        std::fill_n(states_[packet.slot].labels, packet.size, kNone);
    }

    TileMask enter(Packet<T>& packet, Index node, TileMask queries) const {
        return cores_.lowest_[node] == kNone ? 0 : nearest_ ? queries : break_ties(packet, node, queries);
    }

    TileMask break_ties(const Packet<T>& packet, Index node, TileMask ties) const {
        for_bits(ties, [&](int q) { ties ^= TileMask{states_[packet.slot].labels[q] <= cores_.lowest_[node]} << q; });
        return ties;
    }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        for_bits(hits.queries, [&, labels = &cores_.labels_[cores_.index_.tree()[leaf].begin]](int q) {
            std::uint32_t& best = states_[packet.slot].labels[q];
            for_bits(hits.items[q], [&](int item) {
                const std::pair<T, std::uint32_t> offer(nearest_ ? hits.keys[q][item] : limit_, labels[item]);
                if (labels[item] >= 0 && offer < std::pair(packet.limits[q], best))
                    std::tie(packet.limits[q], best) = offer;
            });
        });
    }

    void finish(Packet<T>& packet) {
        for (Index q = 0; q < packet.size; ++q) {
            const Id row = queries_.row(cores_.index_, packet.queries[q]);
            out_[row] = Id(states_[packet.slot].labels[q]);
            if (distances_) distances_[row] = out_[row] < 0 ? INFINITY : cores_.index_.to_distance(packet.limits[q]);
        }
    }

  private:
    static constexpr std::uint32_t kNone = -1;
    struct State {
        std::uint32_t labels[kTile];
    };

    const Cores& cores_;
    const Queries<T>& queries_;
    const T limit_;
    const bool nearest_;
    Index* const out_;
    T* const distances_;
    std::vector<Apart<State>> states_;
};

template <class T>
Cores<T>::Cores(const SearchIndex<T>& index, Buffer<Id> labels, const Context& context)
    : index_(index), labels_(std::move(labels)) {
    const auto lower = [](std::uint32_t a, std::uint32_t b) { return std::min(a, b); };
    lowest_ = index.tree().template summarize<std::uint32_t>(
        context,
        [&](const Node& leaf) { return std::accumulate(&labels_[leaf.begin], &labels_[leaf.end], ~0u, lower); }, lower);
}

template <class T>
void Cores<T>::place(const Space<T>& space, double eps, Border border, Index* labels, T* distances,
                     const Context& context) const {
    const Queries<T> queries(index_, &space, context);
    search(index_, queries, Placer(*this, queries, eps, border, labels, distances), context);
}

template <class T>
void Cores<T>::place(Selection positions, double eps, Border border, Index* labels, const Context& context) const {
    const Queries<T> queries(nullptr, positions);
    search(index_, queries, Placer(*this, queries, eps, border, labels, nullptr), context);
}

template <class T>
void dbscan(const SearchIndex<T>& index, double eps, double min_samples, Weights weights, Border border, Index* labels,
            bool* is_core, const Context& context) {
    const Tree& tree = index.tree();
    const Id* const ids = tree.ids();
    const Buffer<bool> dense(tree.size()), has_company(tree.size());
    const auto classify = [&](Id position, double weight) {
        dense[position] = reaches(weight, min_samples) && (!weights.values || weights[ids[position]] > 0);
        has_company[position] = !dense[position] && weight > (weights.values ? 0 : 1);
    };
    context.begin("finding cores", tree.size());
    search(index, Queries<T>(index, nullptr, context),
           BallWeights(tree, weights, index.to_key(eps), min_samples, context, classify), context);

    const Cores<T> cores(index, cluster_cores(index, dense.data(), eps, context), context);
    parallel_each(context, tree.size(), [&](Index position) { labels[ids[position]] = cores.labels()[position]; });
    parallel_each(context, tree.size(), [&](Index id) { is_core[id] = labels[id] >= 0; });
    const std::vector<Id> others =
        parallel_filter(context, tree.size(), [&](Index position) { return has_company[position]; });
    context.begin("borders", others.size());
    cores.place({others.data(), std::ssize(others)}, eps, border, labels, context);
}

#define INSTANTIATE(T)                                                                             \
    template class Cores<T>;                                                                       \
    template Buffer<Id> cluster_cores(const SearchIndex<T>&, const bool*, double, const Context&); \
    template void dbscan(const SearchIndex<T>&, double, double, Weights, Border, Index*, bool*, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
