#pragma once

#include <bit>
#include <vector>

#include "core/views.hpp"

namespace clusterkit {

/// Numbers keys from 0 in order of arrival. Open addressing, at most a quarter full.
class KeyTable {
  public:
    KeyTable() { clear(); }

    void clear() { keys_.clear(), rebuild(64); }
    Index size() const { return keys_.size(); }

    /// The key's number, or -1.
    Id find(std::int64_t key) const { return slots_[locate(key)].number; }

    Id add(std::int64_t key) {
        Slot& slot = slots_[locate(key)];
        if (slot.number >= 0) return slot.number;
        slot = {key, Id(size())};
        keys_.push_back(key);
        if (4 * keys_.size() > slots_.size()) rebuild(4 * slots_.size());
        return size() - 1;
    }

  private:
    struct Slot {
        std::int64_t key;
        Id number;
    };

    std::size_t locate(std::int64_t key) const {
        std::size_t place = std::uint64_t(key) * 0x9e3779b97f4a7c15 >> shift_;
        while (slots_[place].key != key && slots_[place].number >= 0) place = (place + 1) & (slots_.size() - 1);
        return place;
    }

    void rebuild(std::size_t capacity) {
        slots_.assign(capacity, {0, -1});
        shift_ = std::countl_zero(capacity) + 1;
        for (Id number = 0; number < size(); ++number) slots_[locate(keys_[number])] = {keys_[number], number};
    }

    std::vector<std::int64_t> keys_;
    std::vector<Slot> slots_;
    int shift_;
};

}  // namespace clusterkit
