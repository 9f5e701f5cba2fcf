#pragma once

#include <bit>
#include <cmath>
#include <utility>

#include "core/buffer.hpp"
#include "core/edge.hpp"
#include "core/parallel.hpp"

namespace clusterkit {

/// Stable counting sort: calls `place(i, position)` for each i below `size`, in parallel. `key(i)` is below `keys`.
/// Returns where each key's positions end.
template <class Key, class Place>
std::vector<Index> counting_sort(const Context& context, Index size, Index keys, Key key, Place place) {
    const Index grain = std::max({Index{1} << 14, 8 * keys, ceil_div(size, 256)});
    const Index chunks = std::max<Index>(ceil_div(size, grain), 1), stride = round_up(keys, 16);
    std::vector<Index> next(chunks * stride);
    parallel_ranges(context, size, grain, [&](Range range, int) {
        Index* const counts = &next[range.begin / grain * stride];
        for (Index i = range.begin; i < range.end; ++i) ++counts[key(i)];
    });
    Index position = 0;
    for (Index value = 0; value < keys; ++value) {
        for (Index chunk = 0; chunk < chunks; ++chunk)
            position += std::exchange(next[chunk * stride + value], position);
    }
    parallel_ranges(context, size, grain, [&](Range range, int) {
        Index* const positions = &next[range.begin / grain * stride];
        for (Index i = range.begin; i < range.end; ++i) place(i, positions[key(i)]++);
    });
    return {next.end() - stride, next.end() - stride + keys};
}

/// Moves the `rank` least of some distinct values to the front, the greatest of them last. Unlike `std::nth_element`,
/// it partitions without branches, and takes its pivots close to the rank from a sample.
template <class Value>
void select_least(Value* values, Index size, Index rank) {
    for (int round = 0; size > 6; ++round) {
        if (round > 64) return std::nth_element(values, values + rank - 1, values + size);
        Index chosen = size / 2;
        if (size > 300) {
            const Index count = std::sqrt(size), step = size / count;
            for (Index i = 0; i < count; ++i) std::swap(values[i], values[i * step]);
            // Aiming a little towards the middle leaves the rank on the smaller side.
            const Index aim = rank * count / size + (2 * rank < size ? 1 : -1) * Index(std::sqrt(count) / 2);
            chosen = std::clamp<Index>(aim, 0, count - 1);
            select_least(values, count, chosen + 1);
        } else {
            const bool ab = values[0] < values[chosen], bc = values[chosen] < values[size - 1],
                       ac = values[0] < values[size - 1];
            chosen = (ab == bc) * chosen + ((ab != bc) & (ab == ac)) * (size - 1);
        }
        const Value pivot = values[chosen];
        values[chosen] = values[size - 1];
        Index less = 0;
        for (Index i = 0; i < size - 1; ++i) {
            const Value value = values[i];
            values[i] = values[less], values[less] = value;
            less += value < pivot;
        }
        values[size - 1] = values[less], values[less] = pivot;
        if (rank == less + 1) return;
        if (rank <= less) {
            size = less;
        } else {
            values += less + 1, size -= less + 1, rank -= less + 1;
        }
    }
    std::sort(values, values + size);
}

/// Sorts by `operator<`, which must first order by the unsigned `key`: radix passes on the keys' range, in parallel.
template <class Value, class Key>
void sort_by_key(const Context& context, Span<Value> values, Key key) {
    const Buffer<Value> spare(values.size());
    const Context serial(1);
    const auto sort = [&](auto&& sort, Value* from, Value* other, Index size, const Context& threads) -> void {
        std::uint64_t least = ~0ull, most = 0;
        for (Index i = 0; size > 24 && i < size; ++i)
            least = std::min(least, key(from[i])), most = std::max(most, key(from[i]));
        if (least >= most)
            return least == most && std::is_sorted(from, from + size) ? void() : std::sort(from, from + size);
        const int bits = std::min<int>(11, std::bit_width(std::size_t(size)) - 1);
        const int shift = std::max<int>(std::bit_width(most - least) - bits, 0);
        const std::vector<Index> ends = counting_sort(
            threads, size, Index{1} << bits, [&](Index i) { return (key(from[i]) - least) >> shift; },
            [&](Index i, Index position) { other[position] = from[i]; });
        parallel_ranges(threads, ends.size(), size > 50'000 ? 1 : ends.size(), [&](Range buckets, int) {
            if (size > 50'000) context.check();
            for (Index bucket = buckets.begin; bucket < buckets.end; ++bucket) {
                const Index begin = bucket ? ends[bucket - 1] : 0, count = ends[bucket] - begin;
                if (count > 1) sort(sort, other + begin, from + begin, count, serial);
                std::copy_n(other + begin, count, from + begin);
            }
        });
    };
    sort(sort, values.data(), spare.data(), values.size(), context);
}

/// Into Edge's order. No weight is negative.
inline void sort_edges(Span<Edge> edges, const Context& context) {
    sort_by_key(context, edges, [](const Edge& edge) { return std::bit_cast<std::uint64_t>(edge.weight); });
}

}  // namespace clusterkit
