#include "space/dense.hpp"

#include <stdexcept>
#include <string>

#include "core/buffer.hpp"

namespace clusterkit {
namespace {

template <class T>
class DenseBatch final : public Batch<T> {
  public:
    explicit DenseBatch(const DenseSpace<T>& space) : space_(space) {}

    void load(Selection items) override {
        loaded_ = items;
        point_to(items_, space_.rows(), items);
        if (!packed()) return;
        const Index d = space_.rows().columns, size = round_up(items.size(), kernels_.lanes) * d;
        if (panels_.size() < size) panels_ = Buffer<T>(size);
        kernels_.pack(items_.data(), items.size(), d, panels_.data());
    }

    void distances(const Space<T>& queries, Selection rows, T* const* out) override {
        const auto& other = static_cast<const DenseSpace<T>&>(queries);
        measure(other, rows, out);
        for (Index i = 0; space_.on_sphere() && i < rows.size(); ++i) space_.from_squared({out[i], items_.size()});
        for (Index i = 0; !(space_.complete() || other.complete()) && i < rows.size(); ++i)
            check_defined(rows[i], out[i]);
    }

  private:
    void check_defined(Id row, const T* distances) const {
        if (std::isfinite(kernels_.extent(distances, items_.size()).largest)) return;
        const Id item =
            loaded_[std::find_if(distances, distances + items_.size(), [](T value) { return std::isnan(value); }) -
                    distances];
        throw std::invalid_argument("Rows " + std::to_string(row) + " and " + std::to_string(item) +
                                    " have no column in which both have a value, so their distance is undefined.");
    }

    void measure(const DenseSpace<T>& queries, Selection rows, T* const* out) {
        point_to(queries_, queries.rows(), rows);
        if (packed()) {
            return kernels_.cross(space_.measure(), queries_.data(), rows.size(), panels_.data(), items_.size(), out);
        }
        column_.resize(rows.size());
        for (Index j = 0; j < std::ssize(items_); ++j) {
            repeated_.assign(rows.size(), items_[j]);
            kernels_.pairs(space_.measure(), queries_.data(), repeated_.data(), rows.size(), column_.data());
            for (Index i = 0; i < rows.size(); ++i) out[i][j] = column_[i];
        }
    }

    /// A single item would leave a panel all but empty, so the queries go in the lanes instead.
    bool packed() const { return items_.size() > 1; }

    static void point_to(std::vector<const T*>& pointers, Matrix<const T> matrix, Selection rows) {
        pointers.resize(rows.size());
        for (Index i = 0; i < rows.size(); ++i) pointers[i] = matrix[rows[i]];
    }

    const DenseSpace<T>& space_;
    const simd::TypedKernels<T>& kernels_ = simd::typed<T>();
    std::vector<const T*> items_, queries_, repeated_;
    Selection loaded_ = Range{0, 0};
    std::vector<T> column_;
    Buffer<T> panels_;
};

}  // namespace

template <class T>
Index DenseSpace<T>::cost() const {
    using enum simd::Formula;
    const Index per_column = measure_.formula == kMinkowski  ? 40
                             : measure_.formula == kCanberra ? 8
                             : measure_.formula == kGower    ? 3
                                                             : 1;
    return (rows_.columns * per_column + 16) * 8 / simd::typed<T>().lanes;
}

template <class T>
Index DenseSpace<T>::batch_size() const {
    constexpr Index kCacheBytes = 256 << 10;
    const Index block = 4 * simd::typed<T>().lanes;
    return std::clamp<Index>(kCacheBytes / sizeof(T) / rows_.columns / block * block, block, 4096);
}

template <class T>
std::unique_ptr<Batch<T>> DenseSpace<T>::batch() const {
    return std::make_unique<DenseBatch<T>>(*this);
}

template class DenseSpace<float>;
template class DenseSpace<double>;

}  // namespace clusterkit
