#pragma once

#include <numeric>
#include <utility>
#include <vector>

#include "core/views.hpp"

namespace clusterkit {

/// Reads and writes of a value that other threads use at the same time, with no order beyond that value's own.
inline Id shared_load(const Id& value) { return __atomic_load_n(&value, __ATOMIC_RELAXED); }
inline void shared_store(Id& place, Id value) { __atomic_store_n(&place, value, __ATOMIC_RELAXED); }

/// Union-find with path halving. A set's root is its lowest member. Threads may use it at once, except for `add`.
class DisjointSets {
  public:
    explicit DisjointSets(Index size = 0) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

    Index size() const { return parents_.size(); }
    Id add() { return parents_.emplace_back(parents_.size()); }

    Id find(Id item) {
        for (Id parent; (parent = shared_load(parents_[item])) != item;) {
            const Id grandparent = shared_load(parents_[parent]);
            if (grandparent == parent) return parent;
            shared_store(parents_[item], grandparent);
            item = grandparent;
        }
        return item;
    }

    /// False if they were one set already.
    bool unite(Id a, Id b) {
        while ((a = find(a)) != (b = find(b))) {
            if (a < b) std::swap(a, b);
            if (Id root = a;
                __atomic_compare_exchange_n(&parents_[a], &root, b, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
                return true;
        }
        return false;
    }

    /// Puts a root under a lower one, when no other thread can be using either.
    void attach(Id root, Id lower_root) { shared_store(parents_[root], lower_root); }

  private:
    std::vector<Id> parents_;
};

/// Renumbers labels below `bound` from 0 in order of first appearance, and leaves negative ones. Returns the old
/// label of each new one.
template <class Label>
std::vector<Label> number_by_appearance(Span<Label> labels, Index bound) {
    std::vector<Id> numbers(bound, -1);
    std::vector<Label> old;
    for (Label& label : labels) {
        if (label < 0) continue;
        if (numbers[label] < 0) numbers[label] = old.size(), old.push_back(label);
        label = numbers[label];
    }
    return old;
}

}  // namespace clusterkit
