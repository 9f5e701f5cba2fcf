// The items go in blocks, cluster by cluster. Each block in turn meets itself and all later ones, and a distance counts
// for both its ends. So every item hears of the clusters in order, and needs only the sum of the one under way.

#include <cmath>

#include "evaluation/scores.hpp"
#include "space/pairwise.hpp"

namespace clusterkit {
namespace {

constexpr Index kWidest = 512;

/// Wide blocks are packed less often, but few items need narrower ones to share out the work.
Index block_width(Index n) { return n > 48 * kWidest ? kWidest : kWidest / 2; }

/// Some whole, small clusters, or all or part of a larger one.
struct Block {
    Range places, clusters;
    bool single() const { return clusters.size() == 1; }
};

std::vector<Block> cut_into_blocks(const Grouping& clusters, Index width) {
    constexpr Index kSmall = 48;
    std::vector<Block> blocks;
    bool open = false;
    for (const auto& [cluster, places] : cut_into_bands(clusters, width)) {
        const bool small = clusters.places(cluster).size() < std::min(kSmall, width);
        if (small && open && places.end - blocks.back().places.begin <= width) {
            blocks.back().places.end = places.end, ++blocks.back().clusters.end;
        } else {
            blocks.push_back({places, {cluster, cluster + 1}});
        }
        open = small;
    }
    return blocks;
}

template <class T>
class Silhouette {
  public:
    Silhouette(const Space<T>& space, const Grouping& clusters, double* own, double* nearest, const Context& context)
        : space_(space),
          clusters_(clusters),
          context_(context),
          width_(std::min<Index>(space.batch_size(), space.threaded() ? block_width(clusters.all().size()) : 16)),
          blocks_(cut_into_blocks(clusters, width_)),
          own_(own),
          nearest_(nearest),
          open_(clusters.all().size(), 0),
          reports_(blocks_.size() * width_),
          scanners_(context, [this] { return LineScanner<T>(space_, width_, context_); }) {}

    void run() {
        const Index n = open_.size(), count = blocks_.size();
        std::fill_n(nearest_, n, INFINITY), std::fill_n(own_, n, 0);
        context_.begin("distances", n * n / 2);
        for (Index a = 0; a < count; ++a) {
            const Range rows = blocks_[a].places;
            parallel_ranges(context_, count - a, grain_for(rows.size() * space_.cost() * 4),
                            [&](Range run, int worker) {
                                for (Index b = a + run.begin; b < a + run.end; ++b) meet(a, b, scanners_[worker]);
                            });
            for (Index b = a; b < count; ++b) hear(a, b);
            context_.advance(rows.size() * (2 * n - rows.begin - rows.end) / 2);
        }
    }

  private:
    /// Reports, for each row of block a, its sum over a single block b or its least mean over the clusters of another.
    /// The items of b take in their own sums at once.
    void meet(Index a, Index b, LineScanner<T>& scanner) {
        const Block &rows = blocks_[a], &columns = blocks_[b];
        double ignored[kWidest] = {}, *const sums = a == b ? ignored : &open_[columns.places.begin];
        scanner.load(clusters_.all().part(columns.places));
        scanner.each(space_, clusters_.all().part(rows.places), [&](Range run, const T* const* lines) {
            double* const reports = &reports_[b * width_ + run.begin];
            const Index first = rows.places.begin + run.begin;
            for (Index top = 0; top < run.size();) {
                const Index cluster = cluster_at(rows, first + top), end = clusters_.starts[cluster + 1] - first;
                const Index count = std::min(end, run.size()) - top;
                kernels_.add_margins(lines + top, count, columns.places.size(), reports + top, sums);
                for (Index i = top; !columns.single() && i < top + count; ++i)
                    reports[i] = least_mean(first + i, cluster, columns, lines[i]);
                if ((top += count) == end && a != b) close(cluster, columns.places);
            }
        });
    }

    double least_mean(Index row, Index own, const Block& columns, const T* line) {
        double least = INFINITY;
        for (Index cluster = columns.clusters.begin; cluster < columns.clusters.end; ++cluster) {
            const Index size = clusters_.places(cluster).size();
            double sum = 0;
            for (const T* const end = line + size; line < end;) sum += *line++;
            cluster == own ? own_[row] = sum / std::max<Index>(size - 1, 1) : least = std::min(least, sum / size);
        }
        return least;
    }

    void hear(Index a, Index b) {
        const Range rows = blocks_[a].places;
        const Block& columns = blocks_[b];
        const double* const reports = &reports_[b * width_];
        if (!columns.single()) {
            for (Index i = rows.begin; i < rows.end; ++i) nearest_[i] = std::min(nearest_[i], reports[i - rows.begin]);
            return;
        }
        for (Index i = rows.begin; i < rows.end; ++i) open_[i] += reports[i - rows.begin];
        if (columns.places.end == clusters_.starts[columns.clusters.end]) close(columns.clusters.begin, rows);
    }

    /// Some items of one block have now met all of a cluster.
    void close(Index cluster, Range items) {
        const Range members = clusters_.places(cluster);
        if (items.begin >= members.begin && items.begin < members.end) {
            for (Index i = items.begin; i < items.end; ++i) own_[i] = open_[i] / std::max<Index>(members.size() - 1, 1);
        } else {
            const double size = members.size();
            for (Index i = items.begin; i < items.end; ++i) nearest_[i] = std::min(nearest_[i], open_[i] / size);
        }
        std::fill_n(&open_[items.begin], items.size(), 0);
    }

    Index cluster_at(const Block& block, Index place) const {
        const Index* const starts = clusters_.starts;
        return std::upper_bound(starts + block.clusters.begin, starts + block.clusters.end, place) - starts - 1;
    }

    const Space<T>& space_;
    const Grouping& clusters_;
    const Context& context_;
    const simd::TypedKernels<T>& kernels_ = simd::typed<T>();
    const Index width_;
    const std::vector<Block> blocks_;
    double *const own_, *const nearest_;
    const Buffer<double> open_, reports_;
    PerWorker<LineScanner<T>> scanners_;
};

}  // namespace

template <class T>
void silhouette_means(const Space<T>& space, const Grouping& clusters, double* own, double* nearest,
                      const Context& context) {
    Silhouette<T>(space, clusters, own, nearest, context).run();
}

template void silhouette_means(const Space<float>&, const Grouping&, double*, double*, const Context&);
template void silhouette_means(const Space<double>&, const Grouping&, double*, double*, const Context&);

}  // namespace clusterkit
