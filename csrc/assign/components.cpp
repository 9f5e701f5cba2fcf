#include "assign/components.hpp"

#include <cmath>
#include <numeric>

#include "core/parallel.hpp"

namespace clusterkit {

using simd::kBlock;

Components::Components(Matrix<const double> centers, Shape shape, const double* factors, const double* scales,
                       const double* offsets, const double* radii)
    : shape_(shape),
      k_(centers.rows),
      d_(centers.columns),
      centers_(centers.data, centers[k_]),
      scales_(k_, 1),
      offsets_(k_) {
    if (scales) scales_.assign(scales, scales + k_);
    if (offsets) offsets_.assign(offsets, offsets + k_);
    if (radii) radii_.assign(radii, radii + k_);
    if (shape == Shape::kDiagonal) {
        // Rounding a product moves a centre by a unit in its last place, which near the origin changes no cost.
        std::vector<double> whitened(k_ * d_);
        factors_.assign(factors, factors + k_ * d_);
        std::ranges::transform(centers_, factors_, whitened.begin(),
                               [](double center, double factor) { return -center * factor; });
        if (std::ranges::all_of(whitened, [](double value) { return std::abs(value) <= 256; }))
            shape_ = Shape::kWhitened, centers_ = std::move(whitened);
    }
    for (Index j = 0; shape == Shape::kTriangular && j < k_; ++j) {
        for (Index end = (d_ - 1) % simd::kStrip + 1; end <= d_; end += simd::kStrip) {
            for (Index f = 0; f < end; ++f) {
                const double* const row = factors + (j * d_ + f) * d_;
                factors_.insert(factors_.end(), row + std::max(f, end - simd::kStrip), row + end);
            }
        }
    }
}

simd::ComponentView Components::view() const {
    return {shape_,
            k_,
            d_,
            centers_.data(),
            factors_.data(),
            scales_.data(),
            offsets_.data(),
            radii_.empty() ? nullptr : radii_.data()};
}

namespace {

/// Sizes that all workers share. A component's sums are a line: the first moments, the second, and then its mass.
struct Layout {
    Layout(Index d, const Round& round)
        : stride(round_up(d, simd::kernels().components.alignment)),
          width(round.lift ? round.lift->width() : d),
          sums_stride(round_up(width, simd::kernels().components.alignment)),
          second(round.order == Order::kProducts  ? sums_stride * sums_stride
                 : round.order == Order::kSquares ? sums_stride
                                                  : 0),
          line(round.order == Order::kNone ? 0 : sums_stride + second + 8) {}

    Index stride, width, sums_stride, second, line;
};

template <class T>
class Worker {
  public:
    Worker(const Points<T>& points, Weights weights, const Round& round, const Layout& layout, simd::Anchors anchors,
           std::atomic<bool>& settled, const Context& context)
        : points_(points),
          row_weights_(weights),
          round_(round),
          layout_(layout),
          anchors_(anchors),
          settled_(settled),
          context_(context),
          expanded_(kBlock * points.dimension()),
          padded_(kBlock * layout.stride),
          groups_(kBlock * layout.stride),
          scratch_(2 * kBlock * std::max(layout.stride, layout.sums_stride)),
          lifted_(round.lift ? kBlock * layout.sums_stride : 0, 0),
          costs_(round.components ? round.k * kBlock : 0),
          spare_(round.previous ? round.k * kBlock : 0),
          earlier_(round.previous ? round.k * kBlock : 0),
          ends_(round.k + 1),
          members_(round.k),
          masses_(round.k),
          places_(round.rule == Rule::kSoftmax ? round.k * kBlock + 4 : kBlock) {
        std::iota(places_.begin(), places_.end(), 0);
    }

    /// Returns the rows' part of the objective.
    double take(Range rows, double* sums) {
        load(rows);
        double objective = 0;
        if (round_.components) {
            kernels_.to_groups(rows_, count_, layout_.stride, groups_.data());
            share_out(*round_.components, costs_.data(), least_, labels_, layout_.line ? shares_ : nullptr);
            for (Index i = 0; row_weights_.values && i < size_; ++i) least_[i] = weights_[i] > 0 ? least_[i] : 0;
            objective = simd::typed<double>().weighted_sum(least_, weights_, size_);
            report(rows);
            if (round_.previous && settled_.load(std::memory_order_relaxed)) compare();
        } else {
            std::copy_n(round_.labels + rows.begin, size_, labels_);
        }
        if (layout_.line && round_.rule != Rule::kCheapest && !round_.lift &&
            points_.dimension() <= simd::kFewColumns) {
            add_few_columns(sums);
        } else if (layout_.line) {
            round_.rule == Rule::kCheapest ? list_whole_rows() : list_shares();
            add(sums);
        }
        return objective;
    }

  private:
    void load(Range rows) {
        const Index d = points_.dimension(), stride = layout_.stride;
        size_ = rows.size(), count_ = round_up(size_, kernels_.group);
        row_weights_.values ? std::copy_n(row_weights_.from(rows.begin), size_, weights_)
                            : std::fill_n(weights_, size_, 1);
        std::fill(weights_ + size_, weights_ + count_, 0);
        const T* const values = points_.dense_rows(rows, expanded_.data());
        const Index ahead = values == expanded_.data() ? 0 : std::min(kBlock, points_.size() - rows.end);
        coming_ = std::as_bytes(Span<const T>(values + size_ * d, ahead * d));
        rows_ = padded_.data();
        if constexpr (std::is_same_v<T, float>) {
            kernels_.pad_floats(values, size_, d, stride, padded_.data());
        } else if (d == stride && size_ == count_) {
            rows_ = values;
        } else {
            kernels_.pad_doubles(values, size_, d, stride, padded_.data());
        }
        for (Index i = size_; i < count_; ++i) std::copy_n(padded_.data(), stride, &padded_[i * stride]);
    }

    void share_out(const Components& components, double* costs, double* least, Id* labels, double* shares) {
        kernels_.measure(components.view(), groups_.data(), count_, layout_.stride, costs);
        kernels_.cheapest(costs, round_.k, count_, least, labels);
        if (round_.rule == Rule::kSoftmax) kernels_.soften(costs, round_.k, count_, least, weights_, shares);
        if (round_.rule == Rule::kFuzzy)
            kernels_.fuzzify(costs, round_.k, count_, round_.fuzzifier, least, weights_, shares);
    }

    void report(Range rows) const {
        if (round_.labels) std::copy_n(labels_, size_, round_.labels + rows.begin);
        if (round_.costs) std::copy_n(least_, size_, round_.costs + rows.begin);
        for (Index i = 0; round_.memberships && i < size_; ++i) {
            double* const out = round_.memberships + (rows.begin + i) * round_.k;
            for (Index j = 0; j < round_.k; ++j) out[j] = costs_[j * kBlock + i];
        }
    }

    /// The earlier memberships are worked out again rather than kept, and only until one is found to differ.
    void compare() {
        double least[kBlock];
        Id labels[kBlock];
        share_out(*round_.previous, earlier_.data(), least, labels, nullptr);
        Index moved = 0;
        for (Index at = 0; at < round_.k * kBlock; at += kBlock) {
            for (Index i = 0; i < size_; ++i)
                moved += (weights_[i] > 0) & (std::abs(costs_[at + i] - earlier_[at + i]) >= round_.tolerance);
        }
        if (moved) settled_.store(false, std::memory_order_relaxed);
    }

    void add_few_columns(double* sums) {
        const Index stride = layout_.stride;
        for (Index j = 0; j < round_.k; ++j, sums += layout_.line) {
            sums[stride + layout_.second] +=
                kernels_.add_few_columns(groups_.data(), count_, points_.dimension(), stride, shares_ + j * kBlock,
                                         anchors_.values + j * stride, int(round_.order), sums);
        }
    }

    void list_whole_rows() {
        std::ranges::fill(ends_, 0);
        const auto belongs = [&](Index i) { return labels_[i] >= 0 && weights_[i] > 0; };
        for (Index i = 0; i < size_; ++i) ends_[labels_[i] + 1] += belongs(i);
        std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
        for (Index i = 0; i < size_; ++i) {
            if (belongs(i)) places_[ends_[labels_[i]]++] = i;
        }
        for (Index j = 0, begin = 0; j < round_.k; begin = ends_[j++]) {
            masses_[j] = 0;
            for (Index i = begin; i < ends_[j]; ++i) masses_[j] += weights_[places_[i]];
            members_[j] = {rows_, layout_.stride, places_.data() + begin, ends_[j] - begin, weights_};
        }
    }

    void list_shares() {
        const bool all = round_.rule == Rule::kFuzzy;
        Id* places = places_.data();
        const Index share = round_up(ceil_div(coming_.size(), round_.k), 64);
        for (Index j = 0; j < round_.k; ++j) {
            members_[j].rows = rows_, members_[j].stride = layout_.stride;
            for (Index at = j * share; at < std::min(std::ssize(coming_), (j + 1) * share); at += 64)
                __builtin_prefetch(&coming_[at], 0, 2);
            masses_[j] = kernels_.list_members(&shares_[j * kBlock], count_, all, places, members_[j]);
            if (!all) places += members_[j].count;
        }
    }

    void add(double* sums) {
        const Index stride = layout_.sums_stride;
        if (round_.order != Order::kProducts)
            kernels_.add_squares(members_.data(), round_.k, count_, anchors_, layout_.second, scratch_.data(), sums,
                                 layout_.line);
        for (Index j = 0; j < round_.k; ++j) {
            simd::Members members = members_[j];
            if (members.count == 0) continue;
            double *const first = sums + j * layout_.line, *const second = first + stride;
            second[layout_.second] += masses_[j];
            if (round_.lift) {
                round_.lift->write(j, members, {lifted_.data(), kBlock, stride});
                members.rows = lifted_.data(), members.stride = stride;
            }
            if (round_.order != Order::kProducts) continue;
            kernels_.add_products(members, anchors_.values + j * stride, scratch_.data(), first, second);
            if (stride > 256) context_.check();
        }
    }

    const simd::ComponentKernels& kernels_ = simd::kernels().components;
    const Points<T>& points_;
    const Weights row_weights_;
    const Round& round_;
    const Layout& layout_;
    const simd::Anchors anchors_;
    std::atomic<bool>& settled_;
    const Context& context_;

    Buffer<T> expanded_;
    Buffer<double> padded_, groups_, scratch_, lifted_, costs_, spare_, earlier_;
    /// They replace the memberships, unless those are still to be compared.
    double* const shares_ = (round_.previous ? spare_ : costs_).data();
    std::vector<Index> ends_;
    std::vector<simd::Members> members_;
    std::vector<double> masses_;
    std::vector<Id> places_;
    const double* rows_ = nullptr;
    Span<const std::byte> coming_;  ///< The next block, to be fetched while this one is worked on.
    Index size_ = 0, count_ = 0;    ///< Of the block, without and with its padding.
    alignas(64) double weights_[kBlock], least_[kBlock];
    Id labels_[kBlock];
};

/// Adds up the chunks' sums in order, and hands them out without padding.
void collect(Matrix<double> chunks, const Layout& layout, const Round& round, const Context& context) {
    const Index width = layout.width, stride = layout.sums_stride;
    parallel_ranges(context, round.k, grain_for(chunks.rows * layout.line), [&](Range range, int) {
        for (Index j = range.begin; j < range.end; ++j) {
            double *const first = chunks[0] + j * layout.line, *const second = first + stride;
            for (Index chunk = 1; chunk < chunks.rows; ++chunk)
                std::transform(first, first + layout.line, chunks[chunk] + j * layout.line, first, std::plus());
            round.masses[j] = second[layout.second];
            std::copy_n(first, width, round.sums + j * width);
            if (round.order == Order::kSquares) std::copy_n(second, width, round.second_sums + j * width);
            for (Index f = 0; round.order == Order::kProducts && f < width; ++f) {
                for (Index g = 0; g < width; ++g)
                    round.second_sums[(j * width + f) * width + g] = second[std::min(f, g) * stride + std::max(f, g)];
            }
        }
    });
}

}  // namespace

template <class T>
RoundResult run_round(const Points<T>& points, Weights weights, const Round& round, const Context& context) {
    const Index n = points.size(), d = points.dimension();
    const Layout layout(d, round);
    const Buffer<double> anchors(layout.line ? round.k * layout.sums_stride : 0, 0);
    for (Index j = 0; layout.line && !round.lift && j < round.k; ++j)
        std::copy_n(round.anchors + j * d, d, &anchors[j * layout.sums_stride]);

    const bool same =
        layout.line && round.k > 1 && std::equal(anchors.begin() + layout.sums_stride, anchors.end(), anchors.begin());

    // Each chunk of rows has its own sums, so there are no more chunks than pay for them and fit in 128 MiB.
    const Index size = round.k * layout.line;
    const Index most = std::clamp<Index>((16 << 20) / std::max<Index>(size, 1), 2, 256);
    const Index cycles = kBlock * (round.k * (8 + d / 4) + layout.second / 4);
    const Index grain = kBlock * std::max({grain_for(cycles), Index{size > 2048 ? 4 : 1}, ceil_div(n, most * kBlock)});
    const Buffer<double> sums(ceil_div(n, grain) * size);
    const Matrix<double> chunks{sums.data(), ceil_div(n, grain), size};

    // Without sums to share, wide rows go a few at a time, so that their copies stay in the cache.
    const Index step = layout.line || d < 64 ? kBlock : simd::kernels().components.group;

    std::atomic<bool> settled = round.previous != nullptr;
    PerWorker<Worker<T>> workers(
        context, [&] { return Worker<T>(points, weights, round, layout, {anchors.data(), same}, settled, context); });
    std::vector<double> objectives(chunks.rows);
    context.begin("assigning", n);
    parallel_ranges(context, n, grain, [&](Range rows, int worker) {
        const Index chunk = rows.begin / grain;
        std::fill_n(chunks[chunk], size, 0);
        double objective = 0;
        for (Index first = rows.begin; first < rows.end; first += step) {
            objective += workers[worker].take({first, std::min(rows.end, first + step)}, chunks[chunk]);
            context.check();
        }
        objectives[chunk] = objective;
        context.advance(rows.size());
    });
    if (layout.line) collect(chunks, layout, round, context);
    return {std::accumulate(objectives.begin(), objectives.end(), 0.0), settled};
}

template RoundResult run_round(const Points<float>&, Weights, const Round&, const Context&);
template RoundResult run_round(const Points<double>&, Weights, const Round&, const Context&);

}  // namespace clusterkit
