#include "density/incremental_dbscan.hpp"

#include <deque>

#include "density/dbscan.hpp"
#include "neighbors/balls.hpp"

namespace clusterkit {

template <class T>
class IncrementalDbscan<T>::Editor {
  public:
    Editor(IncrementalDbscan& model, Segments segments, const Context& context)
        : model_(model), segments_(segments), limit_(segments[0]->to_key(model.eps_)), firsts_{0} {
        for (const SearchIndex<T>* segment : segments)
            walkers_.emplace_back(*segment, context), firsts_.push_back(firsts_.back() + segment->size());
        packet_.size = 1, packet_.pruning = segments[0]->costs().box > 0;
    }

    Index size() const { return firsts_.back(); }
    /// Whether it has listed so many neighbours that a batch run, which lists none, would be quicker.
    bool overspent() const { return packet_.pruning && listed_ > 40 * size() + 100'000; }

    void insert(Id item) {
        model_.add_item();
        std::vector<Id> promoted;
        const std::vector<Id> around = neighbors(item);
        model_.counts_[item] = around.size() - 1;
        for (const Id other : around) {
            if (++model_.counts_[other] >= model_.min_samples_ && !is_core(other)) promoted.push_back(other);
        }
        for (const Id core : promoted) {
            Id& cluster = model_.clusters_[core];
            for (const Id other : core == item ? around : neighbors(core)) {
                if (!is_core(other)) continue;
                cluster < 0 ? void(cluster = model_.clusters_[other])
                            : void(model_.sets_.unite(cluster, model_.clusters_[other]));
            }
            if (cluster < 0) cluster = model_.sets_.add();
        }
    }

    void remove(Id item) {
        const std::vector<Id> around = neighbors(item);
        model_.present_[item] = false, --model_.present_by_block_[item / kBlock], --model_.present_count_;
        // A cluster can only split between the cores next to those that it loses.
        std::vector<Id> ends;
        if (std::exchange(model_.clusters_[item], -1) >= 0) ends = around;
        for (const Id other : around) {
            if (other == item || --model_.counts_[other] >= model_.min_samples_ || !is_core(other)) continue;
            const std::vector<Id> theirs = neighbors(other);
            if ((model_.counts_[other] = theirs.size()) >= model_.min_samples_) continue;
            model_.clusters_[other] = -1;
            ends.insert(ends.end(), theirs.begin(), theirs.end());
        }
        std::vector<std::pair<Id, Id>> by_cluster;
        for (const Id end : ends) {
            if (is_core(end)) by_cluster.emplace_back(model_.sets_.find(model_.clusters_[end]), end);
        }
        std::ranges::sort(by_cluster);
        by_cluster.erase(std::unique(by_cluster.begin(), by_cluster.end()), by_cluster.end());
        ends.clear();
        for (std::size_t i = 0; i < by_cluster.size(); ++i) {
            ends.push_back(by_cluster[i].second);
            if (i + 1 == by_cluster.size() || by_cluster[i + 1].first != by_cluster[i].first)
                split_apart(std::exchange(ends, {}));
        }
    }

  private:
    bool is_core(Id item) const { return model_.clusters_[item] >= 0; }

    /// The present items within eps, the item itself among them if it is present.
    std::vector<Id> neighbors(Id item) {
        const Index home = std::ranges::upper_bound(firsts_, item) - firsts_.begin() - 1;
        packet_.space = &segments_[home]->space(), packet_.queries[0] = item - firsts_[home];
        std::vector<Id> found{item};
        for (std::size_t s = 0; s < segments_.size(); ++s) {
            EveryHit list(segments_[s]->tree(), limit_,
                          [&, ids = segments_[s]->tree().ids()](const Packet<T>&, int, Id position, T) {
                              const Id other = firsts_[s] + ids[position];
                              if (other != item && other < model_.size() && model_.present_[other])
                                  found.push_back(other);
                          });
            walkers_[s].run(packet_, list);
        }
        listed_ += found.size();
        return found;
    }

    /// Searches from all the ends in step. Searches that meet become one, and one that runs dry while others go on has
    /// found a cluster of its own. So the work is in proportion to the smaller parts.
    void split_apart(std::vector<Id> reached) {
        std::vector<Id>& marks = model_.marks_;
        const Index count = reached.size();
        DisjointSets searches(count);
        std::vector<Id> new_clusters(count, -1);
        std::vector<std::vector<Id>> queues(count);
        std::vector<Index> heads(count);
        std::vector<Id> turns(count);
        for (Id s = 0; s < count; ++s) marks[reached[s]] = turns[s] = s, queues[s] = {reached[s]};
        for (Index live = count; live > 1 && !overspent();) {
            for (const Id search : turns) {
                if (live == 1 || searches.find(search) != search || new_clusters[search] >= 0) continue;
                Id own = search;
                for (const Id other : neighbors(queues[own][heads[own]++])) {
                    if (!is_core(other)) continue;
                    if (marks[other] < 0) {
                        marks[other] = own, reached.push_back(other), queues[own].push_back(other);
                    } else if (const Id met = searches.find(marks[other]); met != own) {
                        const auto [kept, ended] = std::minmax({own, met});
                        if (queues[kept].size() < queues[ended].size())
                            std::swap(queues[kept], queues[ended]), std::swap(heads[kept], heads[ended]);
                        queues[kept].insert(queues[kept].end(), queues[ended].begin() + heads[ended],
                                            queues[ended].end());
                        searches.attach(ended, own = kept), --live;
                    }
                }
                if (live > 1 && heads[own] == std::ssize(queues[own])) new_clusters[own] = model_.sets_.add(), --live;
            }
            std::erase_if(turns,
                          [&](Id search) { return searches.find(search) != search || new_clusters[search] >= 0; });
        }
        for (const Id item : reached) {
            const Id cluster = new_clusters[searches.find(std::exchange(marks[item], -1))];
            if (cluster >= 0) model_.clusters_[item] = cluster;
        }
    }

    IncrementalDbscan& model_;
    const Segments segments_;
    const T limit_;
    std::vector<Index> firsts_;
    std::deque<Walker<T>> walkers_;
    Packet<T> packet_;
    Index listed_ = 0;
};

template <class T>
IncrementalDbscan<T>::IncrementalDbscan(const SearchIndex<T>& index, double eps, Index min_samples,
                                        const Context& context)
    : eps_(eps), min_samples_(min_samples) {
    const Index n = index.size();
    for (Index i = 0; i < n; ++i) add_item();
    // Counting well beyond min_samples spares most removals a recount.
    const Buffer<bool> is_core(n);
    const auto note = [&](Id position, double count) {
        counts_[index.tree().ids()[position]] = count, is_core[position] = count >= min_samples;
    };
    context.begin("counting", n);
    search(index, Queries<T>(index, nullptr, context),
           BallWeights(index.tree(), {}, index.to_key(eps), 2.0 * min_samples + 8, context, note), context);
    const Buffer<Id> labels = cluster_cores(index, is_core.data(), eps, context);
    parallel_each(context, n, [&](Index position) { clusters_[index.tree().ids()[position]] = labels[position]; });
    sets_ = DisjointSets(*std::max_element(labels.begin(), labels.end()) + 1);
}

template <class T>
void IncrementalDbscan<T>::add_item() {
    if (size() % kBlock == 0) present_by_block_.push_back(0);
    present_.push_back(true), counts_.push_back(0), clusters_.push_back(-1), marks_.push_back(-1);
    ++present_by_block_.back(), ++present_count_;
}

template <class T>
bool IncrementalDbscan<T>::insert(Segments segments, const Context& context) {
    Editor editor(*this, segments, context);
    while (size() < editor.size() && !editor.overspent()) context.check(), editor.insert(size());
    return !editor.overspent();
}

template <class T>
bool IncrementalDbscan<T>::remove(Segments segments, Span<const Id> items, const Context& context) {
    Editor editor(*this, segments, context);
    for (std::size_t i = 0; i < items.size() && !editor.overspent(); ++i) context.check(), editor.remove(items[i]);
    return !editor.overspent();
}

template <class T>
Id IncrementalDbscan<T>::find_present(Index rank) const {
    Index block = 0;
    while (rank >= present_by_block_[block]) rank -= present_by_block_[block++];
    Index item = block * kBlock;
    while ((rank -= present_[item]) >= 0) ++item;
    return item;
}

template <class T>
void IncrementalDbscan<T>::label_cores(Span<Index> labels) {
    for (Index item = 0; item < size(); ++item) labels[item] = clusters_[item] < 0 ? -1 : sets_.find(clusters_[item]);
    number_by_appearance(labels, sets_.size());
}

template class IncrementalDbscan<float>;
template class IncrementalDbscan<double>;

}  // namespace clusterkit
