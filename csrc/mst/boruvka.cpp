#include "mst/boruvka.hpp"

#include "core/disjoint_sets.hpp"

namespace clusterkit {
namespace {

template <class T>
class Boruvka : public Collector<T> {
  public:
    Boruvka(const SearchIndex<T>& index, NeighborLists<T> lists, const T* cores, bool strict, const Context& context)
        : index_(index),
          tree_(index.tree()),
          ids_(tree_.ids()),
          n_(index.size()),
          lists_(std::move(lists)),
          cores_(cores),
          strict_(strict),
          context_(context),
          components_(n_ + kTile),
          count_(n_),
          champions_(n_),
          bounds_(n_) {
        std::iota(components_.begin(), components_.end(), 0);
        least_cores_ = tree_.summarize<T>(
            context, [&](const Node& leaf) { return *std::min_element(cores + leaf.begin, cores + leaf.end); },
            [](T left, T right) { return std::min(left, right); });
        if (index.costs().box > 0) parallel_each(context, n_, [&](Index position) { excuse_copy(position); });
        if (!strict) parallel_each(context, n_, [&](Index position) { apply_cores(position); });
        edges_.reserve(n_ - 1);
    }

    std::vector<Edge> run() {
        context_.begin("spanning", n_);
        for (Index before = n_ + 1; count_ > 1 && count_ < before;) {
            before = count_;
            std::fill_n(champions_.begin(), before, -1);
            parallel_ranges(context_, n_, 2048, [&](Range range, int) { offer_listed(range); });
            note_bounds();
            merge(settle());
        }
        return std::move(edges_);
    }

    // As a collector: finds for each query an edge to another component that beats its bound.

    void prepare(Index slots) { states_.resize(slots); }

    void start(Packet<T>& packet) {
        State& state = states_[packet.slot];
        for (Index q = 0; q < packet.size; ++q) {
            const Id position = packet.queries[q];
            state.components[q] = components_[position], state.partners[q] = -1;
            // Without pruning a wide search costs no more, and a position's own best edge serves for later rounds too.
            set_bound(packet, q, packet.pruning ? bounds_[components_[position]] : front(position));
        }
    }

    TileMask enter(Packet<T>& packet, Index node, TileMask queries) const {
        const Id component = node_components_[node];
        return component < 0 ? queries : queries & ~kernels_.matching(states_[packet.slot].components, component);
    }

    T floor(Index node) const { return least_cores_[node]; }

    TileMask break_ties(const Packet<T>& packet, Index node, TileMask ties) const {
        for_bits(ties, [&](int q) {
            const Edge best_possible = Edge::between(ids_[packet.queries[q]], tree_[node].least_id, packet.limits[q]);
            ties ^= TileMask{!beats(best_possible, states_[packet.slot].bounds[q])} << q;
        });
        return ties;
    }

    void narrow(const Packet<T>& packet, const Node& leaf, Hits<T>& hits) const {
        keep_hits(hits, [&](int q) {
            return ~kernels_.matching(&components_[leaf.begin], states_[packet.slot].components[q]);
        });
    }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        State& state = states_[packet.slot];
        for_bits(hits.queries, [&](int q) {
            const Id position = packet.queries[q];
            Edge best = state.bounds[q];
            Id partner = -1;
            for_bits(hits.items[q], [&](int item) {
                const Id other = tree_[leaf].begin + item;
                const Edge edge = Edge::between(ids_[position], ids_[other],
                                                std::max({hits.keys[q][item], cores_[position], cores_[other]}));
                if (beats(edge, best)) best = edge, partner = other;
            });
            if (partner < 0) return;
            state.partners[q] = partner, state.weights[q] = best.weight;
            const TileMask fellows =
                packet.pruning ? kernels_.matching(state.components, state.components[q]) & packet.active : 0;
            for_bits(fellows | TileMask{1} << q, [&](int fellow) { set_bound(packet, fellow, best); });
        });
    }

    void finish(Packet<T>& packet) {
        const State& state = states_[packet.slot];
        for (Index q = 0; q < packet.size; ++q) {
            const Id position = packet.queries[q];
            if (state.bounds[q].weight > lists_.floors[position])
                lists_.floors[position] = state.bounds[q].weight, lists_.floor_ids[position] = -1;
            if (state.partners[q] < 0) continue;
            // The new edge goes in front. Whatever it pushes off the end is no lighter than the floor.
            const Index first = position * lists_.width,
                        kept = std::min<Index>(lists_.counts[position], lists_.width - 1);
            std::copy_backward(&lists_.keys[first], &lists_.keys[first + kept], &lists_.keys[first + kept + 1]);
            std::copy_backward(&lists_.positions[first], &lists_.positions[first + kept],
                               &lists_.positions[first + kept + 1]);
            lists_.keys[first] = state.weights[q], lists_.positions[first] = state.partners[q],
            lists_.counts[position] = kept + 1;
        }
    }

  private:
    struct State {
        Id components[kTile] = {}, partners[kTile];
        T weights[kTile];
        Edge bounds[kTile];
    };

    bool beats(const Edge& edge, const Edge& bound) const {
        return strict_ ? edge < bound : edge.weight < bound.weight;
    }

    /// Whether an edge that is not in a position's list could beat a bound.
    bool may_beat(Id position, const Edge& bound) const {
        const T floor = lists_.floors[position];
        if (floor != bound.weight || floor == INFINITY) return floor < bound.weight;
        return beats(Edge::between(ids_[position], lists_.floor_ids[position] + 1, floor), bound);
    }

    void set_bound(Packet<T>& packet, int q, const Edge& bound) {
        states_[packet.slot].bounds[q] = bound;
        packet.limits[q] = std::min<double>(bound.weight, std::numeric_limits<T>::max());
        packet.active &= ~(TileMask{!may_beat(packet.queries[q], bound)} << q);
    }

    /// A copy of an earlier row has no edge that is better than that row's, so it need never search.
    void excuse_copy(Index position) {
        const Index first = position * lists_.width;
        const Id other = lists_.positions[first];
        if (lists_.counts[position] && lists_.keys[first] == 0 && ids_[other] < ids_[position] &&
            cores_[other] == cores_[position])
            lists_.floors[position] = INFINITY;
    }

    /// Turns a list's keys into weights.
    void apply_cores(Index position) {
        const Index first = position * lists_.width;
        for (Index i = first; i < first + lists_.counts[position]; ++i) {
            lists_.keys[i] = std::max({lists_.keys[i], cores_[position], cores_[lists_.positions[i]]});
        }
        lists_.floors[position] = std::max(lists_.floors[position], cores_[position]);
    }

    /// The first edge of a position's list, which is kept the lightest.
    Edge front(Id position) const {
        const Index first = position * lists_.width;
        if (!lists_.counts[position] || lists_.keys[first] == INFINITY) return {};
        return Edge::between(ids_[position], ids_[lists_.positions[first]], lists_.keys[first]);
    }

    /// Drops the listed edges that no longer leave their component, and offers each position's lightest.
    void offer_listed(Range range) {
        Id leader = -1;
        for (Id position = range.begin; position < range.end; ++position) {
            if (!lists_.counts[position]) continue;
            T* const keys = &lists_.keys[position * lists_.width];
            Id* const others = &lists_.positions[position * lists_.width];
            const Id component = components_[position];
            Index count = 0;
            for (Index i = 0, end = lists_.counts[position]; i < end; ++i) {
                const Id other = others[i];
                keys[count] = keys[i], others[count] = other;
                count += components_[other] != component;
            }
            if (!(lists_.counts[position] = count)) continue;
            if (!strict_) {
                const Index lightest = std::min_element(keys, keys + count) - keys;
                std::swap(keys[0], keys[lightest]), std::swap(others[0], others[lightest]);
            }
            // Neighbouring positions mostly share a component, so only the best of each run competes.
            if (leader >= 0 && components_[leader] != component) offer(std::exchange(leader, -1));
            if (leader < 0 || lighter(position, leader)) leader = position;
        }
        if (leader >= 0) offer(leader);
    }

    bool lighter(Id a, Id b) const {
        const T left = lists_.keys[a * lists_.width], right = lists_.keys[b * lists_.width];
        return left != right ? left < right : front(a) < front(b);
    }

    void offer(Id position) {
        Id& champion = champions_[components_[position]];
        Id current = __atomic_load_n(&champion, __ATOMIC_ACQUIRE);
        while ((current < 0 || lighter(position, current)) &&
               !__atomic_compare_exchange_n(&champion, &current, position, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        }
    }

    void note_bounds() {
        parallel_each(context_, count_,
                      [&](Index c) { bounds_[c] = champions_[c] < 0 ? Edge{} : front(champions_[c]); });
    }

    bool in_doubt(Id position) const { return may_beat(position, bounds_[components_[position]]); }

    /// Searches where the bounds are in doubt. Returns which components' bounds must not be used.
    std::vector<char> settle() {
        std::vector<Id> doubters = parallel_filter(context_, n_, [&](Index position) { return in_doubt(position); });
        std::vector<char> unsure(count_);
        if (doubters.empty()) return unsure;
        std::vector<Id> doubts(count_);
        for (const Id position : doubters) ++doubts[components_[position]];
        // Where searches are dear, first merge all that is certain: the searches then look farther and last longer.
        Index certain = 0;
        for (Index c = 0; c < std::ssize(doubts); ++c) certain += !doubts[c] && bounds_[c].weight < INFINITY;
        if (tree_.leaf_size() == kTile && !index_.is_graph() && certain * 16 >= std::ssize(doubts)) {
            std::ranges::transform(doubts, unsure.begin(), [](Id count) { return count > 0; });
            return unsure;
        }
        // One component may sit a round out, since the others will come to it.
        const Id idle = std::ranges::max_element(doubts) - doubts.begin();
        unsure[idle] = true;
        std::erase_if(doubters, [&](Id position) { return components_[position] == idle; });
        node_components_ = tree_.summarize<Id>(
            context_,
            [&](const Node& leaf) {
                const Id first = components_[leaf.begin];
                return ~kernels_.matching(&components_[leaf.begin], first) & first_bits(leaf.size()) ? -1 : first;
            },
            [](Id left, Id right) { return left == right ? left : -1; });
        // A sample of the packets goes first, and its edges spare many of the rest.
        std::vector<Id> sample, rest;
        for (Index i = 0; i < std::ssize(doubters); ++i)
            (i / tree_.leaf_size() % 16 == 0 && lists_.pruning ? sample : rest).push_back(doubters[i]);
        search_from(sample);
        std::erase_if(rest, [&](Id position) { return !in_doubt(position); });
        search_from(rest);
        return unsure;
    }

    void search_from(const std::vector<Id>& positions) {
        if (positions.empty()) return;
        context_.begin("spanning", positions.size());
        search(index_, Queries<T>(nullptr, {positions.data(), std::ssize(positions)}), *this, context_);
        parallel_each(context_, positions.size(), [&](Index i) {
            if (lists_.counts[positions[i]]) offer(positions[i]);
        });
        note_bounds();
    }

    void merge(const std::vector<char>& unsure) {
        const Index count = count_;
        Buffer<Id> numbers(count);
        parallel_each(context_, count, [&](Index c) {
            const bool moves = !unsure[c] && bounds_[c].weight < INFINITY;
            numbers[c] = moves ? components_[lists_.positions[champions_[c] * lists_.width]] : c;
        });
        DisjointSets sets(count);
        for (Id c = 0; c < count; ++c) {
            const Id a = sets.find(c), b = sets.find(numbers[c]);
            if (a != b) sets.attach(std::max(a, b), std::min(a, b)), edges_.push_back(bounds_[c]);
        }
        Id next = 0;
        for (Id c = 0; c < count; ++c) {
            const Id root = sets.find(c);
            numbers[c] = root == c ? next++ : numbers[root];
        }
        count_ = next;
        parallel_each(context_, n_, [&](Index position) { components_[position] = numbers[components_[position]]; });
    }

    const SearchIndex<T>& index_;
    const Tree& tree_;
    const Id* const ids_;
    const Index n_;
    NeighborLists<T> lists_;
    const T* const cores_;
    const bool strict_;
    const Context& context_;
    const simd::Kernels& kernels_ = simd::kernels();

    Buffer<Id> components_;       ///< By position.
    Index count_;                 ///< Of components.
    Buffer<Id> champions_;        ///< By component, the position whose list holds its best edge so far; or -1.
    Buffer<Edge> bounds_;         ///< That edge.
    Buffer<Id> node_components_;  ///< The one component in each node, or -1.
    Buffer<T> least_cores_;
    std::vector<Apart<State>> states_;
    std::vector<Edge> edges_;
};

}  // namespace

template <class T>
std::vector<Edge> boruvka(const SearchIndex<T>& index, NeighborLists<T> lists, const T* cores, bool strict,
                          const Context& context) {
    return Boruvka<T>(index, std::move(lists), cores, strict, context).run();
}

template std::vector<Edge> boruvka(const SearchIndex<float>&, NeighborLists<float>, const float*, bool, const Context&);
template std::vector<Edge> boruvka(const SearchIndex<double>&, NeighborLists<double>, const double*, bool,
                                   const Context&);

}  // namespace clusterkit
