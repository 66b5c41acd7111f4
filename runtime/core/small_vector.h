// The list that checks and plans are made of. It has a fixed capacity, so that a call needs no
// heap.
#pragma once

#include <sylvite/sylvite.h>

#include <algorithm>
#include <array>
#include <initializer_list>

namespace sylvite::runtime {

// Holds something for each dimension of a tensor without allocating.
template <class T, int Capacity = SYLVITE_MAX_RANK>
class SmallVector {
 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): that would zero the unused items.
  SmallVector(std::initializer_list<T> items) : SmallVector(items.begin(), items.end()) {}
  SmallVector(const T* first, const T* last) {
    std::for_each(first, last, [this](const T& item) { push_back(item); });
  }
  SmallVector(const SmallVector& other) : SmallVector(other.begin(), other.end()) {}
  SmallVector& operator=(const SmallVector& other) {
    size_ = other.size_;
    for (int i = 0; i < size_; ++i) items_[i] = other[i];
    return *this;
  }
  ~SmallVector() = default;

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T* begin() { return items_.data(); }
  T* end() { return begin() + size_; }
  [[nodiscard]] const T* begin() const { return items_.data(); }
  [[nodiscard]] const T* end() const { return begin() + size_; }
  T& operator[](int i) { return items_[i]; }
  const T& operator[](int i) const { return items_[i]; }
  T& back() { return items_[size_ - 1]; }

  void push_back(const T& item) { items_.at(size_++) = item; }

  // Removes an item and returns it.
  T take(const T* position) {
    const T item = *position;
    T* const gap = begin() + (position - begin());
    std::copy(gap + 1, end(), gap);
    --size_;
    return item;
  }

  bool operator==(const SmallVector& other) const { return std::ranges::equal(*this, other); }

 private:
  std::array<T, Capacity> items_;
  int size_ = 0;
};

}  // namespace sylvite::runtime
