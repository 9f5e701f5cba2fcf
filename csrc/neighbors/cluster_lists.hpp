#pragma once

#include <optional>
#include <vector>

#include "core/context.hpp"
#include "space/groups.hpp"
#include "space/sketch.hpp"

namespace clusterkit {

/// Items filed under the centres of their clusters, for searches that take the nearest clusters first. It borrows its
/// arguments and never changes, so any number of threads may search it.
///
/// Under a metric that rises with the Euclidean distance, the lists are tiles of sketches. A tile is then passed by if
/// its ring around the centre is out of a query's reach, and that saves most if each list runs from its centre
/// outwards.
template <class T>
class ClusterLists {
  public:
    /// There is one centre for each group.
    ClusterLists(const Space<T>& space, const Space<T>& centers, const Grouping& lists, const Context& context);

    bool has_rings() const { return sketcher_.has_value(); }
    const Space<T>& space() const { return space_; }

    /// The nearest items among the lists of the `probes` nearest centres, and of as many more as it takes to hold
    /// enough items. Nearest first, and the lowest id on a tie.
    void knn(const Space<T>& queries, Index probes, Matrix<T> distances, Matrix<Index> ids,
             const Context& context) const;

  private:
    class Search;
    struct Ring {
        double inner, outer;
    };

    const Space<T>&space_, &centers_;
    const Grouping lists_;
    std::optional<Sketcher<T>> sketcher_;
    std::vector<Index> first_tiles_;  ///< By list.
    std::vector<Ring> rings_;         ///< By tile.
    std::vector<double> radii_;       ///< By list.
    Buffer<float> tiles_;
    Buffer<T> center_panels_;
};

}  // namespace clusterkit
