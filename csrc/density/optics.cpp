#include "density/optics.hpp"

#include "neighbors/frontier.hpp"

namespace clusterkit {
namespace {

template <class T>
struct ReachRule {
    static constexpr bool kTiesMatter = false;
    const Id* ids;
    const T* cores;

    T floor(Id from) const { return cores[from]; }
    Edge offer(Id from, Id to, T key) const { return {std::max(key, cores[from]), ids[to], 0}; }
};

class XiExtractor {
  public:
    XiExtractor(Span<const double> plot, const Index* predecessors, const XiOptions& options)
        : plot_(plot), predecessors_(predecessors), options_(options), keep_(1 - options.xi) {}

    std::vector<Range> run(const Context& context) {
        for (Index next = 0, place = 0; place < std::ssize(plot_); ++place) {
            if (place < next || !(steep_down(place) || steep_up(place))) continue;
            context.check();
            forget_descents_below(*std::max_element(&plot_[next], &plot_[place] + 1));
            const bool down = steep_down(place);
            const Index last = slope_end(place, down);
            down ? descents_.push_back({place, last, 0}) : close_clusters(place, last);
            next = last + 1;
        }
        return std::move(clusters_);
    }

  private:
    struct Descent {
        Index first, last;
        double peak;  ///< The highest point since it ended.
    };

    double height(Index place) const { return place < std::ssize(plot_) ? plot_[place] : INFINITY; }
    double ratio(Index place) const { return height(place) / height(place + 1); }
    bool steep_up(Index place) const { return ratio(place) <= keep_; }
    bool steep_down(Index place) const { return ratio(place) >= 1 / keep_; }

    /// A slope goes on until it turns, or is gentle for more than min_samples places in a row.
    Index slope_end(Index first, bool down) const {
        Index last = first;
        for (Index place = first; place < std::ssize(plot_) && place - last <= options_.min_samples + 1; ++place) {
            if (down ? steep_down(place) : steep_up(place)) {
                last = place;
            } else if (down ? ratio(place) < 1 : ratio(place) > 1) {
                break;
            }
        }
        return last;
    }

    void forget_descents_below(double peak) {
        std::erase_if(descents_, [&](const Descent& descent) {
            return peak == INFINITY || !(peak <= height(descent.first) * keep_);
        });
        for (Descent& descent : descents_) descent.peak = std::max(descent.peak, peak);
    }

    void close_clusters(Index ascent_first, Index ascent_last) {
        const double exit = height(ascent_last + 1);
        for (auto descent = descents_.rbegin(); descent != descents_.rend(); ++descent) {
            if (exit * keep_ < descent->peak) continue;
            // Trim the higher side to the level of the lower.
            Index first = descent->first, last = ascent_last;
            const double entry = height(first);
            if (entry * keep_ >= exit) {
                while (height(first + 1) > exit && first < descent->last) ++first;
            } else if (exit * keep_ >= entry) {
                while (last > ascent_first && height(last - 1) > entry) --last;
            }
            if (options_.predecessor_correction) {
                const auto reached_from_inside = [&] {
                    return predecessors_[last] >= first && predecessors_[last] < last;
                };
                while (first < last && !(height(first) > height(last)) && !reached_from_inside()) --last;
                if (first == last) continue;
            }
            if (last - first + 1 >= options_.min_cluster_size && last >= ascent_first)
                clusters_.push_back({first, last});
        }
    }

    Span<const double> plot_;
    const Index* predecessors_;
    XiOptions options_;
    double keep_;
    std::vector<Descent> descents_;
    std::vector<Range> clusters_;
};

}  // namespace

template <class T>
void optics(const SearchIndex<T>& index, Index min_samples, double max_eps, const OpticsGraph& out,
            const Context& context) {
    const Id* const ids = index.tree().ids();
    const T limit = index.to_key(max_eps);
    NeighborLists<T> lists(index.size(), std::min<Index>(round_up(min_samples + 6, 8), 48));
    const auto keep = [&](Id position, auto neighbor) { lists.set(position, neighbor); };
    const Buffer<T> cores = core_keys(index, min_samples, {}, limit, lists.width, context, keep, &lists.pruning);
    Frontier frontier(index, lists, ReachRule<T>{ids, cores.data()}, limit, context);
    context.begin("ordering", index.size());
    for (Index place = 0; place < index.size(); ++place, context.advance()) {
        const Id position = frontier.next(), id = ids[position], source = frontier.source(position);
        out.ordering[place] = id, out.predecessors[id] = source < 0 ? -1 : ids[source];
        out.core_distances[id] = index.to_distance(cores[position]);
        out.reachability[id] = index.to_distance(frontier.offer(position).weight);
    }
}

std::vector<Range> xi_clusters(Span<const double> plot, const Index* predecessors, const XiOptions& options,
                               const Context& context) {
    return XiExtractor(plot, predecessors, options).run(context);
}

template void optics(const SearchIndex<float>&, Index, double, const OpticsGraph&, const Context&);
template void optics(const SearchIndex<double>&, Index, double, const OpticsGraph&, const Context&);

}  // namespace clusterkit
