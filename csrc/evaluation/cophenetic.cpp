// In the order of a dendrogram's leaves, each merge lies in the gap between two neighbours, and two leaves meet at the
// latest merge between them. So the leaves after a given one fall into runs of one height, one for each ancestor.

#include <cmath>

#include "evaluation/scores.hpp"
#include "space/pairwise.hpp"

namespace clusterkit {

template <class T>
double cophenetic_correlation(const Space<T>& space, Span<const Merge> merges, const Context& context) {
    const Index n = space.size();
    const double pairs = n * (n - 1.0) / 2;
    std::vector<Index> sizes(2 * n - 1, 1), firsts(2 * n - 1);
    for (Index i = 0; i < n - 1; ++i) sizes[n + i] = sizes[merges[i].left] + sizes[merges[i].right];
    const auto share = [&](const Merge& merge) { return sizes[merge.left] / pairs * sizes[merge.right]; };
    const double top = merges.back().height;
    double mean = 0, variance = 0;  // Of the heights, less the top one.
    for (const Merge& merge : merges) mean += share(merge) * (merge.height - top);
    for (const Merge& merge : merges) variance += share(merge) * std::pow(merge.height - top - mean, 2);

    struct Run {
        double height;  ///< Less the mean.
        Index end;
    };
    std::vector<Run> runs(n);  // By its first leaf, each merge's right side.
    for (Index i = n - 2; i >= 0; --i) {
        const Merge& merge = merges[i];
        firsts[merge.left] = firsts[n + i], firsts[merge.right] = firsts[n + i] + sizes[merge.left];
        runs[firsts[merge.right]] = {merge.height - top - mean, firsts[n + i] + sizes[n + i]};
    }
    std::vector<Id> order(n);
    for (Id i = 0; i < n; ++i) order[firsts[i]] = i;
    const Selection leaves(order.data(), n);

    constexpr Index kHeight = 128;
    PerWorker<LineScanner<T>> scanners(context, [&] { return LineScanner<T>(space, n, context); });
    double origin = 0;  // A distance. Summing about it spares the variance a cancellation.
    scanners[0].scan(space, Range{0, 1}, Range{n - 1, n}, [&](Index, Range, const T* line) { origin = *line; });
    struct Sums {
        double distances = 0, squares = 0, products = 0;
    };
    std::vector<Sums> parts(ceil_div(n, kHeight));
    context.begin("distances", n * n / 2);
    parallel_ranges(context, n, kHeight, [&, add = simd::typed<T>().add_totals](Range band, int worker) {
        Sums sums;
        Index under_way[kHeight];
        for (Index i = 0; i < band.size(); ++i) under_way[i] = band.begin + i + 1;
        const auto take = [&](Index i, Range columns, const T* line) {
            const Index left = band.begin + columns.begin, right = band.begin + columns.end;
            for (Index at = std::max(left, under_way[i]); at < right;) {
                const Run& run = runs[under_way[i]];
                simd::Totals totals;
                add(line + (at - left), std::min(run.end, right) - at, origin, totals);
                sums.distances += totals.sum, sums.squares += totals.squares, sums.products += totals.sum * run.height;
                if ((at = run.end) <= right) under_way[i] = at;
            }
        };
        scanners[worker].scan(space, leaves.part(band), leaves.part({band.begin, n}), take);
        parts[band.begin / kHeight] = sums;
        context.advance(band.size() * (2 * n - band.begin - band.end) / 2);
    });
    Sums means;
    for (const auto& [distances, squares, products] : parts)
        means.distances += distances / pairs, means.squares += squares / pairs, means.products += products / pairs;
    const double spread = std::sqrt(means.squares - means.distances * means.distances) * std::sqrt(variance);
    return spread > 0 ? std::clamp(means.products / spread, -1.0, 1.0) : NAN;
}

template double cophenetic_correlation(const Space<float>&, Span<const Merge>, const Context&);
template double cophenetic_correlation(const Space<double>&, Span<const Merge>, const Context&);

}  // namespace clusterkit
