#include "outliers/isolated.hpp"

#include "neighbors/balls.hpp"

namespace clusterkit {
namespace {

template <class T, class Mark>
void count_until(const SearchIndex<T>& index, T limit, Index enough, const Context& context, Mark mark) {
    context.begin("counting", index.size());
    const auto emit = [&](Id position, double count) { mark(position, count < enough); };
    search(index, Queries<T>(index, nullptr, context), BallWeights(index.tree(), {}, limit, enough, context, emit),
           context);
}

}  // namespace

template <class T>
void mark_isolated(const SearchIndex<T>& index, double radius, Index enough, bool* isolated, const Context& context) {
    count_until(index, index.to_key(radius), enough, context,
                [&](Id position, bool few) { isolated[index.tree().ids()[position]] = few; });
}

template <class T>
Scored most_isolated(const SearchIndex<T>& index, Index k, bool mean, Index count, const Context& context) {
    const Index n = index.size();
    const Buffer<double> scores(n);
    // Puts some positions in order of falling score. The nearest of the k + 1 is the item itself, or a copy of it.
    const auto rank = [&](std::vector<Id>& positions) {
        context.begin("neighbours", positions.size());
        const Queries<T> queries = std::ssize(positions) == n
                                       ? Queries<T>(index, nullptr, context)
                                       : Queries<T>(nullptr, {positions.data(), std::ssize(positions)});
        nearest_k(index, queries, k + 1, mean ? k : 0, index.to_key(INFINITY), context,
                  [&](Id position, auto neighbor) {
                      double sum = 0;
                      for (Index i = mean ? 1 : k; i <= k; ++i) sum += index.to_distance(neighbor(i).key());
                      scores[position] = mean ? sum / k : sum;
                  });
        std::ranges::sort(positions, {},
                          [&](Id position) { return std::pair(-scores[position], index.tree().ids()[position]); });
    };
    const Index stride = std::clamp<Index>(n / 128, 1, 256);
    std::vector<Id> sample, candidates;
    for (Index position = stride / 2; position < n; position += stride) sample.push_back(position);
    if (stride > 8) rank(sample);

    const Buffer<bool> isolated(n);
    for (Index place = count / stride + 3 * std::sqrt(count / stride) + 3;; place *= 4) {
        const double cutoff = stride > 8 && 3 * place < std::ssize(sample) ? scores[sample[place]] : 0;
        // A mean of k distances is at most the last, but for rounding.
        const T limit = index.to_key(std::nextafter(cutoff * (mean ? 1 - 1e-9 : 1), 0));
        if (cutoff > 0)
            count_until(index, limit, k + 1, context, [&](Id position, bool few) { isolated[position] = few; });
        candidates = parallel_filter(context, n, [&](Index position) { return cutoff == 0 || isolated[position]; });
        if (std::ssize(candidates) < count) continue;
        rank(candidates);
        if (scores[candidates[count - 1]] >= cutoff) break;
    }
    Scored found;
    for (const Id position : Span<const Id>(candidates).first(count))
        found.rows.push_back(index.tree().ids()[position]), found.scores.push_back(scores[position]);
    return found;
}

#define INSTANTIATE(T)                                                                        \
    template void mark_isolated(const SearchIndex<T>&, double, Index, bool*, const Context&); \
    template Scored most_isolated(const SearchIndex<T>&, Index, bool, Index, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
