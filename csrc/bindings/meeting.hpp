#pragma once

#include "bindings/bindings.hpp"
#include "space/dense.hpp"

namespace clusterkit::bindings {

/// For two spaces that meet in a call. The dense kernels take the other side's kind and width on trust.
template <class T>
void check_comparable(const Space<T>& items, const Space<T>* queries) {
    if (!queries) return;
    const auto width = [](const Space<T>* space) {
        const auto* const dense = dynamic_cast<const DenseSpace<T>*>(space);
        return dense ? dense->rows().columns : 0;
    };
    require(width(&items) == width(queries), "the rows differ in kind or width");
}

}  // namespace clusterkit::bindings
