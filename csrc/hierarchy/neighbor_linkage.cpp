// The early merges of complete, average and weighted linkage, from neighbour lists and without a matrix.

#include "hierarchy/folding.hpp"
#include "hierarchy/linkage.hpp"
#include "neighbors/nearest_k.hpp"

namespace clusterkit {
namespace {

/// A cluster's only rivals are those that hold a listed neighbour of a member. Every other is at least as far as the
/// members' last listed neighbours are, so a rival within that floor is the nearest of all.
template <class T>
class NeighborRounds {
  public:
    NeighborRounds(const SearchIndex<T>& index, Weights weights, const double* cores, Linkage method,
                   const Context& context)
        : groups(single_items(index.size())),
          index_(index),
          cores_(cores),
          method_(method),
          context_(context),
          owners_(size()),
          sizes_(size()),
          floors_(size()),
          scratch_(context, [this] { return Scratch{index_.space().batch(), std::vector<char>(size())}; }) {
        for (Id i = 0; i < size(); ++i) owners_[i] = i, sizes_[i] = weights[i];
    }

    Groups groups;

    Index size() const { return index_.size(); }
    bool alive(Id cluster) const { return owners_[cluster] == cluster; }
    /// Rows that are hubs, or all alike, can have the same clusters ask round after round.
    bool worthwhile(Index merged) const { return merged > 0 && asked_ < 10 * size(); }

    void list_neighbors(Index width) {
        width_ = width, asked_ = 0, lists_ = Buffer<Id>(size() * width);
        context_.begin("neighbours", size());
        nearest_k(index_, Queries<T>(index_, nullptr, context_), width, 0, std::numeric_limits<T>::max(), context_,
                  [&](Id position, auto neighbor) {
                      const Id item = index_.tree().ids()[position];
                      for (Index i = 0; i < width; ++i)
                          lists_[item * width + i] = neighbor(i).found() ? neighbor(i).id() : item;
                      floors_[item] =
                          std::max<double>(index_.to_distance(neighbor(width - 1).key()), cores_ ? cores_[item] : 0);
                  });
    }

    void find_nearest(const std::vector<Id>& clusters, std::vector<Link>& links) {
        asked_ += clusters.size();
        parallel_ranges(context_, clusters.size(), 16, [&](Range range, int worker) {
            for (Index i = range.begin; i < range.end; ++i) links[clusters[i]] = nearest(clusters[i], scratch_[worker]);
        });
    }

    Id merge(Id a, Id b) {
        if (a > b) std::swap(a, b);
        const double share = method_ == Linkage::kWeighted ? 0.5 : sizes_[b] / (sizes_[a] + sizes_[b]);
        const double rest = method_ == Linkage::kWeighted ? 0.5 : sizes_[a] / (sizes_[a] + sizes_[b]);
        for (const Id item : groups.members[a]) groups.shares[item] *= rest;
        for (const Id item : std::exchange(groups.members[b], {}))
            groups.shares[item] *= share, owners_[item] = a, groups.members[a].push_back(item);
        sizes_[a] += sizes_[b];
        return a;
    }

  private:
    struct Scratch {
        std::unique_ptr<Batch<T>> batch;
        std::vector<char> seen;
        std::vector<Id> rivals = {}, items = {};
        std::vector<T> line = {};
        std::vector<double> totals = {};
    };

    Link nearest(Id cluster, Scratch& scratch) const {
        auto& [batch, seen, rivals, items, line, totals] = scratch;
        double floor = 0;
        rivals.clear(), items.clear();
        for (const Id member : groups.members[cluster]) {
            floor = fold(method_, floor, floors_[member], groups.shares[member]);
            for (const Id item : Span<const Id>(&lists_[member * width_], width_)) {
                const Id rival = owners_[item];
                if (rival == cluster || std::exchange(seen[rival], true)) continue;
                rivals.push_back(rival),
                    items.insert(items.end(), groups.members[rival].begin(), groups.members[rival].end());
            }
        }
        if (items.empty()) return {};
        const Selection loaded(items.data(), items.size());
        batch->load(loaded), line.resize(items.size()), totals.assign(items.size(), 0);
        for (T* const out = line.data(); const Id& member : groups.members[cluster]) {
            batch->distances(index_.space(), {&member, 1}, &out);
            fold_line(method_, out, member, loaded, cores_, groups.shares[member], totals.data());
        }
        Link best;
        for (const double* total = totals.data(); const Id rival : rivals) {
            double distance = 0;
            for (const Id item : groups.members[rival])
                distance = fold(method_, distance, *total++, groups.shares[item]);
            if (distance < best.distance) best = {distance, rival};
            seen[rival] = false;
        }
        return best.distance <= floor ? best : Link{};
    }

    const SearchIndex<T>& index_;
    const double* cores_;
    Linkage method_;
    const Context& context_;
    std::vector<Id> owners_;
    std::vector<double> sizes_, floors_;
    PerWorker<Scratch> scratch_;
    Buffer<Id> lists_;
    Index width_ = 0, asked_ = 0;
};

}  // namespace

template <class T>
Groups link_neighbors(const SearchIndex<T>& index, Weights weights, const double* cores, Linkage method,
                      const Context& context) {
    NeighborRounds<T> rounds(index, weights, cores, method, context);
    const Index n = index.size();
    for (Index width = 40; width <= std::min<Index>(n / 4, 400); width *= 4) {
        // The matrix should take less than half of what a condensed one would, and not much in all.
        const Index left = n - rounds.groups.merges.size();
        if (left < std::min<Index>(0.48 * n, 15'000)) break;
        rounds.list_neighbors(width);
        merge_by_rounds(rounds, parallel_filter(context, n, [&](Index i) { return rounds.alive(i); }),
                        rounds.groups.merges);
    }
    std::erase_if(rounds.groups.members, [](const std::vector<Id>& members) { return members.empty(); });
    return std::move(rounds.groups);
}

template Groups link_neighbors(const SearchIndex<float>&, Weights, const double*, Linkage, const Context&);
template Groups link_neighbors(const SearchIndex<double>&, Weights, const double*, Linkage, const Context&);

}  // namespace clusterkit
