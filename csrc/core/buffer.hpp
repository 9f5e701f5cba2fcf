#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

#include "core/views.hpp"

namespace clusterkit {

/// An uninitialised array on a cache-line boundary. Large ones ask for huge pages, which fault in several times faster.
template <class T>
class Buffer {
  public:
    Buffer() = default;

    explicit Buffer(Index size) : size_(size) {
        constexpr Index kHugePage = 2 << 20;
        const Index bytes = std::max<Index>(size * sizeof(T), 1);
        const Index alignment = bytes >= kHugePage ? kHugePage : 64;
        data_.reset(static_cast<T*>(std::aligned_alloc(alignment, round_up(bytes, alignment))));
        if (!data_) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
        if (alignment == kHugePage) madvise(data_.get(), round_up(bytes, alignment), MADV_HUGEPAGE);
#endif
    }

    Buffer(Index size, T value) : Buffer(size) { std::fill(begin(), end(), value); }

    Buffer(Buffer&& other) noexcept { *this = std::move(other); }
    Buffer& operator=(Buffer&& other) noexcept {
        data_ = std::move(other.data_), size_ = std::exchange(other.size_, 0);
        return *this;
    }

    Index size() const { return size_; }
    T* data() const { return data_.get(); }
    T* begin() const { return data(); }
    T* end() const { return data() + size_; }
    T& operator[](Index i) const { return data()[i]; }

  private:
    struct Free {
        void operator()(T* pointer) const { std::free(pointer); }
    };
    std::unique_ptr<T, Free> data_;
    Index size_ = 0;
};

}  // namespace clusterkit
