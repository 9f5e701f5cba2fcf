#pragma once

#include "neighbors/index.hpp"
#include "space/strings.hpp"

namespace clusterkit {

/// A k-d tree on the strings' lengths and their counts of characters. Under every string metric, a pair within a limit
/// must share some number of characters, so most nodes and pairs are ruled out by their counts alone.
template <class T>
std::unique_ptr<SearchIndex<T>> string_index(const StringSpace<T>& space, const Context& context);

}  // namespace clusterkit
