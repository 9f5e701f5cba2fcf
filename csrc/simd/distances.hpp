#pragma once

// Distances by the direct formula. Every path takes the columns in order, one pair of rows to a lane.

#include "simd/formulas.hpp"

namespace clusterkit::simd {
namespace {

/// Calls `visit(f, column f)` for each f in `columns`, with lane i taken from `read(i, first column, count)`.
template <class T, class Read, class Visit>
CK_INLINE void for_columns(Index begin, Index end, Read read, Visit visit) {
    constexpr int W = kLanes<T>;
    const auto step = [&](Index f, int count) __attribute__((always_inline)) {
        Vec<T> square[W];
        CK_UNROLL
        for (int i = 0; i < W; ++i) square[i] = read(i, f, count);
        transpose(square);
        CK_UNROLL
        for (int j = 0; j < W; ++j) {
            if (j < count) visit(f + j, square[j]);
        }
    };
    Index f = begin;
    for (; f + W <= end; f += W) step(f, W);
    // With a bound on the count, the compiler drops the shuffles for the columns beyond it.
    if (end - f > W / 4) {
        step(f, end - f);
    } else if (end > f) {
        step(f, min<int>(end - f, W / 4));
    }
}

template <class T>
CK_INLINE Vec<T> load_up_to(const T* from, int count) {
    return count == kLanes<T> ? load(from) : load_first(from, count);
}

/// A vector's worth of row pointers, the last one repeated if there are too few.
template <class T>
struct LaneRows {
    const T* rows[kLanes<T>];
    CK_INLINE LaneRows(const T* const* from, Index count) {
        CK_UNROLL
        for (int i = 0; i < kLanes<T>; ++i) rows[i] = from[min<Index>(i, count - 1)];
    }
    CK_INLINE Vec<T> operator()(int lane, Index f, int count) const { return load_up_to(rows[lane] + f, count); }
};

template <class T>
void pack(const T* const* rows, Index count, Index d, T* panels) {
    for (Index i = 0; i < count; i += kLanes<T>, panels += d * kLanes<T>) {
        for_columns<T>(0, d, LaneRows<T>(rows + i, count - i),
                       [&](Index f, Vec<T> column) { store(panels + f * kLanes<T>, column); });
    }
}

template <class T, class State, class WeightOf>
CK_INLINE State pair_run(const LaneRows<T>& a, const LaneRows<T>& b, Index begin, Index end, WeightOf weight_of, T p) {
    State state;
    if constexpr (State::kOfDifference) {
        for_columns<T>(
            begin, end,
            [&](int i, Index f, int count) __attribute__((always_inline)) { return a(i, f, count) - b(i, f, count); },
            [&](Index f, Vec<T> difference)
                __attribute__((always_inline)) { state.add(difference, Vec<T>{}, weight_of(f), p); });
    } else {
        Vec<T> left[kRun];
        for_columns<T>(begin, end, a, [&](Index f, Vec<T> column) { left[f - begin] = column; });
        for_columns<T>(begin, end, b,
                       [&](Index f, Vec<T> column) { state.add(left[f - begin], column, weight_of(f), p); });
    }
    return state;
}

template <class T>
void pairs(const Measure<T>& measure, const T* const* a, const T* const* b, Index count, T* out) {
    with_formula(measure, [&]<class State>(State, auto weight_of) __attribute__((noinline)) {
        const Index d = measure.dimension;
        for (Index i = 0; i < count; i += kLanes<T>) {
            const LaneRows<T> left(a + i, count - i), right(b + i, count - i);
            State state;
            for (Index f = 0; f < d; f += kRun) {
                const State run = pair_run<T, State>(left, right, f, min(d, f + kRun), weight_of, measure.power);
                f ? state.merge(run, measure.power) : void(state = run);
            }
            const Vec<T> values = finish(measure, state);
            count - i >= kLanes<T> ? store(out + i, values) : store_first(out + i, values, count - i);
        }
    });
}

template <int K, class T>
void nearest_of(const T* rows, Index count, Index d, const T* centers, Index k, Id* labels, T* squares) {
    constexpr int W = kLanes<T>;
    const T* from[K];
    for (int j = 0; j < K; ++j) from[j] = centers + min<Index>(j, k - 1) * d;
    for (Index i = 0; i < count; i += W) {
        const int lanes = min<Index>(count - i, W);
        const auto read = [&](int lane, Index f, int size) __attribute__((always_inline)) {
            return load_up_to(rows + (i + min(lane, lanes - 1)) * d + f, size);
        };
        Vec<T> sums[K] = {};
        for (Index first = 0; first < d; first += kRun) {
            Squared<T> states[K];
            for_columns<T>(first, min(d, first + kRun), read,
                           [&](Index f, Vec<T> column) __attribute__((always_inline)) {
                               CK_UNROLL
                               for (int j = 0; j < K; ++j) states[j].add(column, splat(from[j][f]), Unweighted{}, 2);
                           });
            CK_UNROLL
            for (int j = 0; j < K; ++j) sums[j] += states[j].sum;
        }
        Vec<T> best = sums[0], places{};
        CK_UNROLL
        for (int j = 1; j < K; ++j) places = sums[j] < best ? splat(T(j)) : places, best = min(sums[j], best);
        const auto found = __builtin_convertvector(places, Vec<Id, W>);
        if (lanes == W) {
            store(labels + i, found);
            if (squares) store(squares + i, best);
        }
        for (int lane = 0; lanes < W && lane < lanes; ++lane) {
            labels[i + lane] = found[lane];
            if (squares) squares[i + lane] = best[lane];
        }
    }
}

template <class T>
void nearest_of_few(const T* rows, Index count, Index d, const T* centers, Index k, Id* labels, T* squares) {
    (k <= 2   ? nearest_of<2, T>
     : k <= 4 ? nearest_of<4, T>
              : nearest_of<kFew, T>)(rows, count, d, centers, k, labels, squares);
}

/// How the two sides of a block lie in memory.
enum class Layout {
    kRowsAndPanels,  ///< Plain rows, against panels that follow one another.
    kRowsAndTile,    ///< Plain rows, against part of a tile.
    kLanesAndPanels  ///< Rows that are themselves lanes of panels, against panels.
};

/// The columns from `f` up to `end`, at least one, for R rows against V vectors of rows, all in registers.
template <Layout L, class State, int R, int V, class T, class WeightOf>
CK_INLINE void cross_run(State (&states)[R][V], const Measure<T>& measure, WeightOf weight_of, const T* const* rows,
                         const T* panels, Index f, Index end) {
    constexpr int W = kLanes<T>;
    const Index d = measure.dimension;
    do {
        Vec<T> columns[V];
        CK_UNROLL
        for (int v = 0; v < V; ++v)
            columns[v] = load(panels + (L == Layout::kRowsAndTile ? f * kTile + v * W : (v * d + f) * W));
        CK_UNROLL
        for (int r = 0; r < R; ++r) {
            const Vec<T> value = splat(rows[r][L == Layout::kLanesAndPanels ? f * W : f]);
            CK_UNROLL
            for (int v = 0; v < V; ++v) states[r][v].add(value, columns[v], weight_of(f), measure.power);
        }
    } while (++f < end);
}

template <Layout L, class State, int R, int V, class T, class WeightOf>
CK_INLINE void cross_states(State (&states)[R][V], const Measure<T>& measure, WeightOf weight_of, const T* const* rows,
                            const T* panels) {
    cross_run<L>(states, measure, weight_of, rows, panels, 0, min(measure.dimension, kRun));
    for (Index f = kRun; __builtin_expect(f < measure.dimension, false); f += kRun) {
        State more[R][V];
        cross_run<L>(more, measure, weight_of, rows, panels, f, min(measure.dimension, f + kRun));
        CK_UNROLL
        for (int i = 0; i < R * V; ++i) states[i / V][i % V].merge(more[i / V][i % V], measure.power);
    }
}

/// A single panel may have as few as `last` lanes that are wanted.
template <class State, int R, int V, Layout L = Layout::kRowsAndPanels, class T, class WeightOf>
CK_INLINE void cross_block(const Measure<T>& measure, WeightOf weight_of, const T* const* rows, const T* panels,
                           T* const* out, Index column, int last) {
    State states[R][V];
    cross_states<L>(states, measure, weight_of, rows, panels);
    CK_UNROLL
    for (int r = 0; r < R; ++r) {
        T* const row = out[r] + column;
        CK_UNROLL
        for (int v = 0; v < V; ++v) {
            const Vec<T> values = finish(measure, states[r][v]);
            V > 1 || last == kLanes<T> ? store(row + v * kLanes<T>, values) : store_first(row, values, last);
        }
    }
}

/// Euclidean distances to whole blocks of columns, which it counts. Square roots would stall the sums if they came
/// together, so a block's are taken during the next one, one after every `Step` columns.
template <int Step, int R, int V, class T>
CK_INLINE Index cross_with_late_roots(const Measure<T>& measure, const T* const* rows, const T* panels, Index columns,
                                      T* const* out) {
    constexpr int W = kLanes<T>;
    constexpr auto unweighted = [](Index) { return Unweighted{}; };
    const Index d = measure.dimension;
    Vec<T> squares[R * V] = {};
    Index j = 0;
    const auto root = [&](unsigned i, Index column) { store(out[i / V] + column + i % V * W, sqrt(squares[i])); };
    for (; j + V * W <= columns; j += V * W) {
        Squared<T> states[R][V];
        const auto add = [&](Index f, Index end) __attribute__((always_inline)) {
            cross_run<Layout::kRowsAndPanels>(states, measure, unweighted, rows, panels + j * d, f, end);
        };
#pragma GCC unroll 1
        for (unsigned i = 0; i < R * V; ++i) add(i * Step, (i + 1) * Step), root(i, j ? j - V * W : 0);
        if (d > R * V * Step) add(R * V * Step, d);
        CK_UNROLL
        for (int i = 0; i < R * V; ++i) squares[i] = states[i / V][i % V].sum;
    }
    for (int i = 0; i < R * V; ++i) root(i, j - V * W);
    return j;
}

template <class State, int R, class T, class WeightOf>
[[gnu::noinline]] void cross_rows(const Measure<T> measure, WeightOf weight_of, const T* const* rows, const T* panels,
                                  Index columns, T* const* out) {
    constexpr int W = kLanes<T>, V = !State::kLight ? 2 : kManyRegisters || R == 1 ? 4 : 2;
    const Index d = measure.dimension;
    Index j = 0;
    if constexpr (R > 1 && __is_same(State, Squared<T>) && __is_same(decltype(weight_of(0)), Unweighted)) {
        if (measure.root && d >= 2 * R * V && d < 4 * R * V && columns >= 8 * V * W)
            j = cross_with_late_roots<2, R, V>(measure, rows, panels, columns, out);
    }
    for (; j + V * W <= columns; j += V * W)
        cross_block<State, R, V>(measure, weight_of, rows, panels + j * d, out, j, W);
    for (; j < columns; j += W) {
        cross_block<State, R, 1>(measure, weight_of, rows, panels + j * d, out, j, min<Index>(columns - j, W));
    }
}

template <class T>
void cross(const Measure<T>& measure, const T* const* rows, Index count, const T* panels, Index columns,
           T* const* out) {
    with_formula(measure, [&]<class State>(State, auto weight_of) {
        constexpr int R = State::kLight ? 4 : 2;
        Index i = 0;
        for (; i + R <= count; i += R) cross_rows<State, R>(measure, weight_of, rows + i, panels, columns, out + i);
        for (; i < count; ++i) cross_rows<State, 1>(measure, weight_of, rows + i, panels, columns, out + i);
    });
}

template <class T>
void chords_to_arcs(T* values, Index count, T radius) {
    const auto arcs = [=](Vec<T> squares) {
        const Vec<T> sines = sqrt(squares) * T(0.5), one = splat(T(1));
        return arcsine<T>(min(sines, one)) * max(sines, one) * (2 * radius);
    };
    Index i = 0;
    for (; i + kLanes<T> <= count; i += kLanes<T>) store(values + i, arcs(load(values + i)));
    if (i < count) store_first(values + i, arcs(load_first(values + i, count - i)), count - i);
}

void add_overlaps(double value, const double* __restrict column, Index count, bool squared, double* __restrict sums) {
    const double low = min(value, 0.0), high = max(value, 0.0);
    if (squared) {
        for (Index i = 0; i < count; ++i) sums[i] += value * column[i];
    } else {
        for (Index i = 0; i < count; ++i) sums[i] += __builtin_fabs(min(max(column[i], low), high));
    }
}

}  // namespace
}  // namespace clusterkit::simd
