#include "cells/counting.hpp"

#include <stdexcept>

#include <numeric>

#include "core/sort.hpp"

namespace clusterkit {
namespace {

bool fits_dense(const Grid& grid, Index n) { return grid.cell_count() <= std::clamp<Index>(8 * n, 1 << 12, 1 << 27); }

Index grain_of(const Grid& grid) { return 32 * grid.block(); }

/// Runs `add(range, tallies)` on chunks of the rows, each with `size` tallies of its own, and sums those in order.
template <class Tally, class Add>
Buffer<Tally> tally_chunks(const Grid& grid, Index n, Index size, const Context& context, Add add) {
    const Index wanted = std::clamp<Index>(n * grid.dimension() / (8 * size), size < 2 * n ? 2 : 1, 128);
    const Index grain = round_up(ceil_div(std::max<Index>(n, 1), std::bit_floor(std::size_t(wanted))), grain_of(grid));
    std::vector<Buffer<Tally>> chunks(std::max<Index>(ceil_div(n, grain), 1));
    parallel_for(context, chunks.size(), [&](Index chunk, int) {
        chunks[chunk] = Buffer<Tally>(size, 0);
        add(Range{chunk * grain, std::min(n, (chunk + 1) * grain)}, chunks[chunk].data());
    });
    parallel_ranges(context, size, 8192, [&](Range range, int) {
        for (std::size_t chunk = 1; chunk < chunks.size(); ++chunk)
            std::transform(&chunks[0][range.begin], &chunks[0][range.end], &chunks[chunk][range.begin],
                           &chunks[0][range.begin], std::plus());
    });
    return std::move(chunks[0]);
}

template <class Tally, class T>
CellCounts count_densely(const Grid& grid, Matrix<const T> rows, Weights weights, const Context& context) {
    const Index size = grid.cell_count(), d = grid.dimension();
    std::atomic<bool> inside = true;
    const Buffer<Tally> tallies = tally_chunks<Tally>(grid, rows.rows, size + 1, context, [&](Range range, Tally* own) {
        grid.for_blocks(rows, range, context, [&](Range part, Id* places, bool all_inside) {
            if (!all_inside) inside = false;
            grid.flatten(places, part.size(), all_inside);
            for (Index i = 0, count = part.size(); i < count; ++i)
                own[places[i]] += std::is_integral_v<Tally> ? Tally{1} : Tally(weights.values[part.begin + i]);
        });
    });
    const std::vector<Id> occupied = parallel_filter(context, size, [&](Index place) { return tallies[place] > 0; });
    CellCounts found{std::vector<Id>(occupied.size() * d), std::vector<double>(occupied.size()), inside};
    parallel_each(context, occupied.size(), [&](Index i) {
        Id place = occupied[i];
        found.counts[i] = tallies[place];
        for (Index axis = d; axis-- > 0; place /= Id(grid.bins(axis)))
            found.cells[i * d + axis] = place % Id(grid.bins(axis));
    });
    return found;
}

/// A row's bins as fields of 64-bit words, the first axis highest, so that words sort as cells do.
struct Packing {
    explicit Packing(const Grid& grid) {
        for (Index axis = 0, free = 64; axis < grid.dimension(); ++axis) {
            const int bits = std::max<int>(std::bit_width(std::size_t(grid.bins(axis) - 1)), 1);
            if (bits > free) ++words, free = 64;
            fields.push_back({words - 1, int(free -= bits), (std::uint64_t{1} << bits) - 1});
        }
    }
    struct Field {
        Index word;
        int shift;
        std::uint64_t mask;
    };
    std::vector<Field> fields;
    Index words = 1;
};

struct KeyedRow {
    std::uint64_t key;
    Id row;
    bool operator<(const KeyedRow& other) const { return key != other.key ? key < other.key : row < other.row; }
};

template <class T>
CellCounts count_sparsely(const Grid& grid, Matrix<const T> rows, Weights weights, const Context& context) {
    const Packing packing(grid);
    const Index n = rows.rows, d = grid.dimension(), words = packing.words;
    const Buffer<std::uint64_t> keys(n * words);
    const Buffer<KeyedRow> order(n);
    std::atomic<bool> inside = true;
    parallel_ranges(context, n, grain_of(grid), [&](Range range, int) {
        grid.for_blocks(rows, range, context, [&](Range part, const Id* bins, bool all_inside) {
            if (!all_inside) inside = false;
            for (Index i = part.begin; i < part.end; ++i) {
                std::uint64_t *const key = &keys[i * words], word = 0;
                Id signs = 0;
                for (Index last = 0; const Packing::Field& field : packing.fields) {
                    word = (field.word == last ? word : 0) | std::uint64_t(*bins) << field.shift;
                    key[last = field.word] = word, signs |= *bins++;
                }
                order[i] = {key[0], signs >= 0 && weights[i] > 0 ? Id(i) : -1};
            }
        });
    });
    const Index kept =
        std::remove_if(order.begin(), order.end(), [](const KeyedRow& each) { return each.row < 0; }) - order.begin();

    // Rows that agree on the words so far are sorted by the next.
    std::vector<char> starts(kept + 1);
    starts[0] = starts[kept] = true;
    for (Index word = 0; word < words; ++word) {
        for (Index begin = 0, end; begin < kept; begin = end) {
            end = std::find(&starts[begin + 1], &starts[kept], true) - &starts[0];
            if (end - begin == 1) continue;
            const Span<KeyedRow> run(&order[begin], end - begin);
            for (KeyedRow& each : word ? run : run.first(0)) each.key = keys[each.row * words + word];
            run.size() < 200 ? void(std::sort(run.begin(), run.end()))
                             : sort_by_key(context, run, [](const KeyedRow& each) { return each.key; });
            for (Index i = begin + 1; i < end; ++i) starts[i] = order[i].key != order[i - 1].key;
        }
        context.check();
    }
    const std::vector<Id> firsts = parallel_filter(context, kept + 1, [&](Index i) { return starts[i]; });
    const Index size = firsts.size() - 1;
    CellCounts found{std::vector<Id>(size * d), std::vector<double>(size), inside};
    parallel_ranges(context, size, 2048, [&](Range range, int) {
        for (Index cell = range.begin; cell < range.end; ++cell) {
            const KeyedRow& first = order[firsts[cell]];
            const std::uint64_t* const key = words == 1 ? &first.key : &keys[first.row * words];
            for (Id* out = &found.cells[cell * d]; const Packing::Field& field : packing.fields)
                *out++ = key[field.word] >> field.shift & field.mask;
            for (Index i = firsts[cell]; i < firsts[cell + 1]; ++i) found.counts[cell] += weights[order[i].row];
        }
    });
    return found;
}

}  // namespace

template <class T>
CellCounts count_cells(const Grid& grid, Matrix<const T> rows, Weights weights, const Context& context) {
    context.begin("counting", rows.rows);
    if (!fits_dense(grid, rows.rows)) return count_sparsely(grid, rows, weights, context);
    return weights.values ? count_densely<double>(grid, rows, weights, context)
                          : count_densely<Id>(grid, rows, weights, context);
}

template <class T>
void look_up_cells(const Grid& grid, Matrix<const T> rows, Matrix<const Id> cells, const Id* values, Id* out,
                   const Context& context) {
    const Index d = grid.dimension();
    const bool dense = fits_dense(grid, rows.rows) && cells.rows < 8 * rows.rows;
    const Buffer<Id> table(dense ? grid.cell_count() + 1 : 0, -1);
    if (dense) {
        for (Index i = 0; i < cells.rows; ++i) {
            for (Index axis = 0; axis < d; ++axis) {
                if (cells[i][axis] < 0 || cells[i][axis] >= grid.bins(axis))
                    throw std::invalid_argument("A cell lies outside the grid.");
            }
        }
        std::vector<Id> places(cells.data, cells[cells.rows]);
        grid.flatten(places.data(), cells.rows, true);
        for (Index i = 0; i < cells.rows; ++i) table[places[i]] = values[i];
    }
    const auto find = [&](const Id* bins) {
        Index first = 0;
        for (Index size = cells.rows; size > 1; size -= size / 2) {
            const Id* const cell = cells[first + size / 2];
            first += std::lexicographical_compare(bins, bins + d, cell, cell + d) ? 0 : size / 2;
        }
        return cells.rows && std::equal(bins, bins + d, cells[first]) ? values[first] : -1;
    };
    parallel_ranges(context, rows.rows, grain_of(grid) / (dense ? 1 : 16), [&](Range range, int) {
        grid.for_blocks(rows, range, context, [&](Range part, Id* bins, bool all_inside) {
            if (dense) grid.flatten(bins, part.size(), all_inside);
            for (Index i = 0; dense && i < part.size(); ++i) out[part.begin + i] = table[bins[i]];
            for (Index i = 0; !dense && i < part.size(); ++i) out[part.begin + i] = find(bins + i * d);
        });
    });
}

template <class T>
void locate_values(const Grid& grid, Matrix<const T> rows, Matrix<Id> out, const Context& context) {
    parallel_ranges(context, rows.rows, grid.block(),
                    [&](Range range, int) { grid.locate(rows[range.begin], range.size(), out[range.begin]); });
}

template <class T>
void count_marginals(const Grid& grid, Matrix<const T> rows, Weights weights, Matrix<double> out,
                     const Context& context) {
    const Index d = grid.dimension(), width = out.columns + 1;  // Each line starts with the values that have no bin.
    const Buffer<double> tallies =
        tally_chunks<double>(grid, rows.rows, d * width, context, [&](Range range, double* own) {
            grid.for_blocks(rows, range, context, [&](Range part, const Id* bins, bool) {
                for (Index axis = 0; axis < d; ++axis) {
                    for (Index i = 0; i < part.size(); ++i)
                        own[axis * width + 1 + bins[i * d + axis]] += weights[part.begin + i];
                }
            });
        });
    for (Index axis = 0; axis < d; ++axis) std::copy_n(&tallies[axis * width + 1], out.columns, out[axis]);
}

#define INSTANTIATE(T)                                                                                           \
    template CellCounts count_cells(const Grid&, Matrix<const T>, Weights, const Context&);                      \
    template void look_up_cells(const Grid&, Matrix<const T>, Matrix<const Id>, const Id*, Id*, const Context&); \
    template void locate_values(const Grid&, Matrix<const T>, Matrix<Id>, const Context&);                       \
    template void count_marginals(const Grid&, Matrix<const T>, Weights, Matrix<double>, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
