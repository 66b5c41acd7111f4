// For tests of callers whose structs are shorter or longer than this header's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "harness/tensors/storage.h"

namespace sylvite_test {

// A struct cut to `size` bytes, or extended with zeros, that ends at an unmapped page.
class Resized {
 public:
  template <class Struct>
  Resized(const Struct& fields, std::size_t size)
      : size_(size), storage_(std::max(size, sizeof size), Fence::after) {
    std::memset(storage_.data(), 0, size);
    std::memcpy(storage_.data(), &fields, std::min(size, sizeof fields));
    std::memcpy(storage_.data(), &size, sizeof size);
  }

  void set_last_byte() const { storage_.data()[size_ - 1] = std::byte{1}; }

  template <class Struct>
  operator Struct*() const {
    return reinterpret_cast<Struct*>(storage_.data());
  }

 private:
  std::size_t size_;
  Storage storage_;
};

inline constexpr std::size_t kDefaults = 0;  // A struct with no field but its size.

}  // namespace sylvite_test
