#include <cmath>
#include <tuple>

#include "evaluation/scores.hpp"
#include "space/pairwise.hpp"

namespace clusterkit {
namespace {

/// By item, the power mean, with exponent -dimension, of its distances to the rest of its cluster. The powers are
/// taken relative to the least distance so far, so that no dimension overflows.
template <class T>
Buffer<double> all_points_cores(const Space<T>& space, const Grouping& clusters, Index dimension,
                                PerWorker<LineScanner<T>>& scanners, const Context& context) {
    constexpr Index kHeight = 256;
    const simd::TypedKernels<T>& kernels = simd::typed<T>();
    const std::vector<Band> bands = cut_into_bands(clusters, kHeight);
    Buffer<double> cores(space.size());
    parallel_for(context, bands.size(), [&](Index task, int worker) {
        const Selection rows = clusters.all().part(bands[task].places), members = clusters[bands[task].group];
        double units[kHeight] = {}, sums[kHeight] = {};
        scanners[worker].scan(space, rows, members, [&](Index i, Range run, const T* line) {
            const auto [largest, least] = kernels.extent(line, run.size());
            if (largest == 0) return;
            if (sums[i] == 0) units[i] = least;
            if (least < units[i]) sums[i] *= std::pow(least / units[i], dimension), units[i] = least;
            sums[i] += kernels.sum_inverse_powers(line, run.size(), units[i], dimension);
        });
        for (Index i = 0; i < rows.size(); ++i)
            cores[rows[i]] = sums[i] ? units[i] * std::pow(sums[i] / (members.size() - 1), -1.0 / dimension) : 0;
    });
    return cores;
}

/// Prim's algorithm on one cluster. Returns its sparseness, and lists its inner vertices.
template <class T>
double span(const Space<T>& space, Selection members, const Buffer<double>& cores, std::vector<Id>& inner,
            const Context& context) {
    struct Offer {
        double density, length;  ///< The lesser core distance of its ends, and their distance.
        Id from, place;
        bool operator<(const Offer& other) const {
            return std::tie(density, length) < std::tie(other.density, other.length);
        }
    };
    const Index m = members.size(), width = space.batch_size();
    // Those outside the tree, and those that have joined it since the last tidying, whose weights are negative.
    std::vector<Id> items(m), degrees(m);
    std::vector<double> weights(m, INFINITY), floors(m), keys(m, INFINITY);
    std::vector<Offer> offers(m);
    for (Id i = 0; i < m; ++i)
        items[i] = members[i], floors[i] = cores[items[i]], offers[i] = {INFINITY, INFINITY, 0, i};
    std::vector<std::unique_ptr<Batch<T>>> batches(ceil_div(m, width));
    std::vector<T> line(m);
    std::vector<Edge> edges;
    for (Index next = 0, size = m, loaded = 0; std::ssize(edges) < m - 1;) {
        const Id item = items[next], place = offers[next].place;
        const double core = floors[next];
        weights[next] = -1, keys[next] = INFINITY;
        if (const Index left = m - 1 - edges.size(); !loaded || left < size * 7 / 8) {
            for (Index i = 0, kept = 0; i < size; ++i) {
                if (weights[i] < 0) continue;
                items[kept] = items[i], floors[kept] = floors[i], offers[kept] = offers[i];
                keys[kept] = weights[kept] = weights[i], ++kept;
            }
            for (size = left, loaded = 0; loaded * width < size; ++loaded) {
                if (!batches[loaded]) batches[loaded] = space.batch();
                batches[loaded]->load({&items[loaded * width], std::min(width, size - loaded * width)});
            }
        }
        for (Index b = 0; b < loaded; ++b) {
            T* const out = &line[b * width];
            batches[b]->distances(space, Range{item, item + 1}, &out);
        }
        for (Index i = 0; i < size; ++i) {
            const double length = line[i], weight = std::max(std::max(length, core), floors[i]);
            if (weight > weights[i]) continue;
            const Offer offer{std::min(core, floors[i]), length, place, offers[i].place};
            if (weight < weights[i] || offer < offers[i]) keys[i] = weights[i] = weight, offers[i] = offer;
        }
        next = simd::typed<double>().argmin(keys.data(), size);
        if (keys[next] == INFINITY) throw std::invalid_argument("The distances within a cluster must be finite.");
        for (Index i = next + 1; i < size; ++i) {
            if (keys[i] == keys[next] && offers[i] < offers[next]) [[unlikely]]
                next = i;
        }
        edges.push_back(Edge::between(offers[next].from, offers[next].place, keys[next]));
        ++degrees[edges.back().low], ++degrees[edges.back().high];
        context.check();
    }
    double longest = 0, longest_inner = -1;
    for (const Edge& edge : edges) {
        longest = std::max(longest, edge.weight);
        if (degrees[edge.low] > 1 && degrees[edge.high] > 1) longest_inner = std::max(longest_inner, edge.weight);
    }
    for (Index i = 0; i < m; ++i) {
        if (degrees[i] > 1 || m <= 2) inner.push_back(members[i]);
    }
    return longest_inner < 0 ? longest : longest_inner;
}

/// The least mutual reachability from each group to any other.
template <class T>
void separate(const Space<T>& space, const Grouping& groups, const Buffer<double>& cores, double* separation,
              PerWorker<LineScanner<T>>& scanners, const Context& context) {
    const std::vector<Band> bands = cut_into_bands(groups, 256);
    const Selection all = groups.all();
    std::vector<double> least(bands.size());
    parallel_for(context, bands.size(), [&, argmin = simd::typed<T>().argmin](Index task, int worker) {
        const Selection rows = all.part(bands[task].places);
        const Range own = groups.places(bands[task].group);
        double best = INFINITY;
        for (const Selection others : {all.part({0, own.begin}), all.part({own.end, all.size()})}) {
            scanners[worker].scan(space, rows, others, [&](Index i, Range run, const T* line) {
                const double core = cores[rows[i]];
                if (core >= best || line[argmin(line, run.size())] >= best) return;
                for (Index j = 0; j < run.size(); ++j)
                    best = std::min(best, std::max<double>({line[j], core, cores[others[run.begin + j]]}));
            });
        }
        least[task] = best;
    });
    std::fill_n(separation, groups.count, INFINITY);
    for (std::size_t i = 0; i < bands.size(); ++i)
        separation[bands[i].group] = std::min(separation[bands[i].group], least[i]);
}

}  // namespace

template <class T>
void density_validity(const Space<T>& space, const Grouping& clusters, Index dimension, double* sparseness,
                      double* separation, const Context& context) {
    PerWorker<LineScanner<T>> scanners(context, [&] { return LineScanner<T>(space, space.size(), context); });
    const Buffer<double> cores = all_points_cores(space, clusters, dimension, scanners, context);
    std::vector<std::vector<Id>> inner(clusters.count);
    parallel_for(context, clusters.count,
                 [&](Index c, int) { sparseness[c] = span(space, clusters[c], cores, inner[c], context); });
    std::vector<Id> items;
    std::vector<Index> starts{0};
    for (const std::vector<Id>& some : inner)
        items.insert(items.end(), some.begin(), some.end()), starts.push_back(items.size());
    separate(space, {items.data(), starts.data(), clusters.count}, cores, separation, scanners, context);
}

template void density_validity(const Space<float>&, const Grouping&, Index, double*, double*, const Context&);
template void density_validity(const Space<double>&, const Grouping&, Index, double*, double*, const Context&);

}  // namespace clusterkit
