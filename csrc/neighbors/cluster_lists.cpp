#include "neighbors/cluster_lists.hpp"

#include <numeric>

#include "core/sort.hpp"
#include "neighbors/index.hpp"
#include "space/dense.hpp"

namespace clusterkit {
namespace {

template <class T>
const DenseSpace<T>& as_dense(const Space<T>& space) {
    return dynamic_cast<const DenseSpace<T>&>(space);
}

/// Points at up to kTile rows; the last one fills the spare places.
template <class T>
void point_to(Matrix<const T> matrix, Selection chosen, const T** rows) {
    for (Index i = 0; i < kTile; ++i) rows[i] = matrix[chosen[std::min(i, chosen.size() - 1)]];
}

/// The tile-th kTile of some items.
Selection tile_of(Selection items, Index tile) {
    return items.part({tile * kTile, std::min(items.size(), (tile + 1) * kTile)});
}

/// A key that is not negative, and then an id, in an order that compares without branches.
struct Ranked {
    std::int64_t bits, id;

    static Ranked of(double key, Id id) { return {std::bit_cast<std::int64_t>(key > 0 ? key : 0.0), id}; }
    double key() const { return std::bit_cast<double>(bits); }
    bool operator<(const Ranked& other) const { return bits - (id < other.id) < other.bits; }
};

}  // namespace

template <class T>
ClusterLists<T>::ClusterLists(const Space<T>& space, const Space<T>& centers, const Grouping& lists,
                              const Context& context)
    : space_(space), centers_(centers), lists_(lists) {
    const auto* const dense = dynamic_cast<const DenseSpace<T>*>(&space);
    if (!dense || !dense->euclidean()) return;
    const simd::TypedKernels<T>& kernels = simd::typed<T>();
    const Matrix<const T> middles = as_dense(centers).rows();
    const Index d = middles.columns;
    std::vector<const T*> pointers(std::max<Index>(27, lists.count));
    for (Index i = 0; i < 27; ++i) pointers[i] = dense->rows()[middle_sample(i, space.size())];
    sketcher_.emplace(robust_middle(pointers.data(), d), dense->magnitude(), default_precision(d));
    first_tiles_.push_back(0);
    for (Index list = 0; list < lists.count; ++list)
        pointers[list] = middles[list],
        first_tiles_.push_back(first_tiles_.back() + ceil_div(lists[list].size(), kTile));
    center_panels_ = Buffer<T>(round_up(lists.count, kernels.lanes) * d);
    kernels.pack(pointers.data(), lists.count, d, center_panels_.data());
    tiles_ = Buffer<float>(first_tiles_.back() * sketcher_->tile_size());
    rings_.resize(first_tiles_.back()), radii_.resize(lists.count);
    PerWorker<Buffer<float>> scratch(context, [] { return Buffer<float>(); });
    parallel_for(context, lists.count, [&, slack = rounding_error(d)](Index list, int worker) {
        const T *rows[kTile], *middle[kTile];
        std::fill_n(middle, kTile, middles[list]);
        for (Index tile = first_tiles_[list]; tile < first_tiles_[list + 1]; ++tile) {
            point_to(dense->rows(), tile_of(lists[list], tile - first_tiles_[list]), rows);
            sketcher_->make_tile(rows, &tiles_[tile * sketcher_->tile_size()], scratch[worker]);
            T squares[kTile];
            kernels.pairs({simd::Formula::kSquared, d}, rows, middle, kTile, squares);
            const auto [least, most] = std::ranges::minmax(squares);
            rings_[tile] = {std::sqrt(least) * (1 - slack), std::sqrt(most) * (1 + slack)};
            radii_[list] = std::max(radii_[list], rings_[tile].outer);
        }
    });
}

/// One thread's search for a run of queries. They go through the lists together, so that a list is read once a round.
/// Each piles up the items whose estimates keep them in the running, and only the last of those are measured exactly.
/// Without sketches, an estimate is the distance itself.
template <class T>
class ClusterLists<T>::Search {
  public:
    Search(const ClusterLists& index, const Space<T>& queries, Index k, Index probes, const Context& context)
        : index_(index), lists_(index.lists_), queries_(queries), context_(context), k_(k), probes_(probes) {
        // The sketches' unit leaves room for queries some way beyond the indexed rows, but not for any.
        if (index.sketcher_ && as_dense(queries).magnitude() * index.sketcher_->unit() < 0x1p52) {
            sketcher_ = &*index.sketcher_, squared_.dimension = as_dense(queries).rows().columns;
            slack_ = rounding_error(squared_.dimension);
        } else {
            batch_ = index.space_.batch();
        }
    }

    static Index room(Index k) { return 2 * k + 16; }

    void run(Range chosen, Matrix<T> distances, Matrix<Index> ids) {
        first_ = chosen.begin, states_.assign(chosen.size(), {});
        piles_.resize(chosen.size() * (room(k_) + kTile));
        measure_centers(chosen);
        if (sketcher_) sketch_queries(chosen);
        // The nearest list sets a limit, and the next few lower it before the rest are put to the test.
        const bool all = probes_ >= lists_.count;
        std::vector<Ranked> nearest, others;
        for (Id q = 0; q < chosen.size(); ++q) choose_lists(q, all ? 6 : probes_, nearest, others);
        visit(nearest), visit(others);
        if (all) {
            std::vector<Id> waiting;
            for (Id list = 0; list < lists_.count; ++list, waiting.clear()) {
                for (Id q = 0; q < chosen.size(); ++q) {
                    if (states_[q].last < Ranked::of(key_to(q, list), list)) waiting.push_back(q);
                }
                scan(list, waiting);
            }
        }
        for (Id q = 0; q < chosen.size(); ++q) {
            tighten(q), measure(q);
            std::sort(exact_.begin(), exact_.begin() + k_);
            for (Index i = 0; i < k_; ++i)
                distances[first_ + q][i] = exact_[i].key(), ids[first_ + q][i] = exact_[i].id;
        }
        if (sketcher_) as_dense(index_.space_).from_squared({distances[chosen.begin], distances[chosen.end]});
    }

  private:
    struct State {
        Index size = 0;
        double limit = INFINITY, reach = INFINITY;  ///< On the estimate and on the distance of a neighbour.
        Ranked last{};                              ///< The farthest of the lists that were chosen.
    };

    Ranked* pile_of(Id q) { return &piles_[q * (room(k_) + kTile)]; }
    T key_to(Id q, Id list) const { return center_keys_[q * lists_.count + list]; }
    const float* probe(Id q) const { return &probes_of_[q * sketcher_->probe_size()]; }

    void measure_centers(Range chosen) {
        center_keys_.resize(chosen.size() * lists_.count);
        std::vector<T*> lines(chosen.size());
        for (Index q = 0; q < chosen.size(); ++q) lines[q] = &center_keys_[q * lists_.count];
        if (sketcher_) {
            rows_.resize(chosen.size());
            for (Index q = 0; q < chosen.size(); ++q) rows_[q] = as_dense(queries_).rows()[first_ + q];
            return kernels_.cross(squared_, rows_.data(), chosen.size(), index_.center_panels_.data(), lists_.count,
                                  lines.data());
        }
        const auto batch = index_.centers_.batch();
        for (Index left = 0, width = index_.centers_.batch_size(); left < lists_.count; left += width) {
            batch->load(Range{left, std::min(lists_.count, left + width)});
            batch->distances(queries_, chosen, lines.data());
            for (T*& line : lines) line += std::min(width, lists_.count - left);
        }
    }

    void sketch_queries(Range chosen) {
        const Buffer<float> tile(sketcher_->tile_size());
        probes_of_.resize(chosen.size() * sketcher_->probe_size());
        const T* rows[kTile];
        for (Index q = 0; q < chosen.size(); ++q) {
            if (q % kTile == 0) {
                point_to(as_dense(queries_).rows(), tile_of(chosen, q / kTile), rows);
                sketcher_->make_tile(rows, tile.data(), scratch_);
            }
            sketcher_->extract_probe(tile.data(), q % kTile, &probes_of_[q * sketcher_->probe_size()]);
        }
    }

    /// Adds (list, query) pairs.
    void choose_lists(Id q, Index count, std::vector<Ranked>& nearest, std::vector<Ranked>& others) {
        const T* const keys = &center_keys_[q * lists_.count];
        for (Index held = 0, taken = 0; held < k_; count *= 2) {
            // The least keys of `count` runs are all at most the greatest of them, so no greater key is wanted.
            count = std::min(count, lists_.count);
            T most = 0;
            for (Index run = 0; run < count; ++run) {
                const Index begin = lists_.count * run / count, end = lists_.count * (run + 1) / count;
                most = std::max(most, keys[begin + kernels_.argmin(keys + begin, end - begin)]);
            }
            exact_.clear();
            for (Id list = 0; list < lists_.count; ++list) {
                if (keys[list] <= most) exact_.push_back(Ranked::of(keys[list], list));
            }
            select_least(exact_.data(), exact_.size(), count);
            std::sort(exact_.begin(), exact_.begin() + count);
            for (const bool extra = taken > 0; taken < count && !(extra && held >= k_); ++taken) {
                const Id list = (states_[q].last = exact_[taken]).id;
                (taken ? others : nearest).push_back({list, q}), held += lists_[list].size();
            }
        }
    }

    void visit(const std::vector<Ranked>& pairs) {
        std::vector<Index> ends(lists_.count + 1);
        for (const Ranked& pair : pairs) ++ends[pair.bits + 1];
        std::partial_sum(ends.begin(), ends.end(), ends.begin());
        std::vector<Id> waiting(pairs.size());
        for (const Ranked& pair : pairs) waiting[ends[pair.bits]++] = pair.id;
        for (Index list = 0, begin = 0; list < lists_.count; begin = ends[list++]) {
            if (begin < ends[list]) scan(list, {&waiting[begin], std::size_t(ends[list] - begin)});
        }
    }

    void scan(Id list, Span<const Id> waiting) {
        Id group[kTile];
        double gaps[kTile];
        Index count = 0;
        for (const Id q : waiting) {
            group[count] = q, gaps[count] = std::sqrt(key_to(q, list));
            count += !sketcher_ || reaches(q, gaps[count], {0, index_.radii_[list]});
            if (count == kTile) scan_group(list, group, gaps, std::exchange(count, 0));
        }
        if (count) scan_group(list, group, gaps, count);
    }

    bool reaches(Id q, double gap, Ring ring) const {
        return std::max(gap * (1 - slack_) - ring.outer, ring.inner - gap * (1 + slack_)) <= states_[q].reach;
    }

    void scan_group(Id list, const Id* group, const double* gaps, Index size) {
        for (Index tile = 0; tile * kTile < lists_[list].size(); ++tile) {
            const Selection items = tile_of(lists_[list], tile);
            sketcher_ ? scan_sketches(index_.first_tiles_[list] + tile, items, group, gaps, size)
                      : scan_items(items, group, size);
            if (++scans_ % 64 == 0) context_.check();
        }
    }

    void scan_sketches(Index tile, Selection items, const Id* group, const double* gaps, Index size) {
        alignas(64) float estimates[kTile * kTile], limits[kTile];
        const float* probes[kTile];
        Id asking[kTile];
        Index count = 0;
        for (Index i = 0; i < size; ++i) {
            asking[count] = group[i], probes[count] = probe(group[i]), limits[count] = states_[group[i]].limit;
            count += reaches(group[i], gaps[i], index_.rings_[tile]);
        }
        if (count == 0) return;
        sketcher_->estimate(probes, count, &index_.tiles_[tile * sketcher_->tile_size()], estimates);
        TileMask hits[kTile];
        const auto within = simd::kernels().within_limits;
        for_bits(within(estimates, first_bits(count), first_bits(items.size()), limits, nullptr, hits),
                 [&](int i) { take(asking[i], items, hits[i], estimates + i * kTile); });
    }

    void scan_items(Selection items, const Id* group, Index size) {
        T distances[kTile][kTile], *lines[kTile];
        Id rows[kTile];
        for (Index i = 0; i < size; ++i) rows[i] = first_ + group[i], lines[i] = distances[i];
        batch_->load(items);
        batch_->distances(queries_, {rows, size}, lines);
        for (Index i = 0; i < size; ++i) {
            TileMask hits = 0;
            for (Index j = 0; j < items.size(); ++j) hits |= TileMask{lines[i][j] <= states_[group[i]].limit} << j;
            take(group[i], items, hits, lines[i]);
        }
    }

    void take(Id q, Selection items, TileMask hits, const auto* estimates) {
        Ranked* const pile = pile_of(q);
        Index size = states_[q].size;
        for_bits(hits, [&](int item) { pile[size++] = Ranked::of(estimates[item], items[item]); });
        if ((states_[q].size = size) < room(k_)) return;
        tighten(q);
        if (states_[q].size < (k_ + room(k_)) / 2) return;
        // The estimates cannot tell these apart.
        measure(q);
        const Ranked last = exact_[k_ - 1];
        Index kept = 0;
        for (Index i = 0; i < states_[q].size; ++i) {
            if (!(last < Ranked::of(keys_[i], pile[i].id))) pile[kept++] = pile[i];
        }
        states_[q].size = kept;
    }

    /// Lowers the limit to what the k least estimates allow, and drops the items beyond it. See simd::Tolerance.
    void tighten(Id q) {
        Ranked* const pile = pile_of(q);
        State& state = states_[q];
        select_least(pile, state.size, k_);
        state.limit = pile[k_ - 1].key();
        if (sketcher_) {
            const auto [stretch, linear, quadratic, norm] = sketcher_->tolerance(probe(q));
            const double r = *norm, reach = (std::sqrt(state.limit + quadratic * r * r) + linear * r) * stretch;
            const double root = reach * stretch + linear * r;
            state.limit = (root * root + quadratic * r * r) * (1 + 4 * kRoundoff);
            state.reach = reach / sketcher_->unit();
        }
        Index kept = k_;
        for (Index i = k_; i < state.size; ++i) pile[kept] = pile[i], kept += pile[i].key() <= state.limit;
        state.size = kept;
    }

    /// Works out the pile's keys, and puts the k least at the front of `exact_`.
    void measure(Id q) {
        const Ranked* const pile = pile_of(q);
        const Index size = states_[q].size;
        keys_.resize(size), exact_.resize(size);
        if (sketcher_) {
            const Matrix<const T> rows = static_cast<const DenseSpace<T>&>(index_.space_).rows();
            pointers_.assign(2 * size, rows_[q]);
            for (Index i = 0; i < size; ++i) pointers_[i] = rows[pile[i].id];
            kernels_.pairs(squared_, &pointers_[size], pointers_.data(), size, keys_.data());
        }
        for (Index i = 0; i < size; ++i)
            exact_[i] = Ranked::of(sketcher_ ? keys_[i] : keys_[i] = pile[i].key(), pile[i].id);
        select_least(exact_.data(), size, k_);
    }

    const ClusterLists& index_;
    const Grouping& lists_;
    const Space<T>& queries_;
    const Context& context_;
    const simd::TypedKernels<T>& kernels_ = simd::typed<T>();
    const Index k_, probes_;
    const Sketcher<T>* sketcher_ = nullptr;
    simd::Measure<T> squared_{simd::Formula::kSquared, 0};
    double slack_ = 0;
    std::unique_ptr<Batch<T>> batch_;
    Index first_ = 0, scans_ = 0;
    std::vector<State> states_;
    std::vector<Ranked> piles_, exact_;
    std::vector<T> center_keys_, keys_;
    std::vector<const T*> rows_, pointers_;
    std::vector<float> probes_of_;
    Buffer<float> scratch_;
};

template <class T>
void ClusterLists<T>::knn(const Space<T>& queries, Index probes, Matrix<T> distances, Matrix<Index> ids,
                          const Context& context) const {
    if (queries.size() == 0) return;
    const Index k = ids.columns, words = lists_.count + 4 * (Search::room(k) + kTile);
    const Index most = std::min((1 << 21) / words, 400'000'000 / (lists_.count * space_.cost()));
    const Index tasks = round_up(ceil_div(queries.size(), std::max<Index>(most, 1)), context.threads());
    PerWorker<Search> searches(context, [&] { return Search(*this, queries, k, probes, context); });
    context.begin("neighbours", queries.size());
    parallel_ranges(context, queries.size(), ceil_div(queries.size(), tasks), [&](Range run, int worker) {
        searches[worker].run(run, distances, ids), context.advance(run.size());
    });
}

template class ClusterLists<float>;
template class ClusterLists<double>;

}  // namespace clusterkit
