// Memory between two inaccessible pages. Sanitizers cannot see inside generated kernels, but a
// page fault can.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

namespace sylvite_test {

// Which end of the data touches an inaccessible page.
enum class Fence : std::uint8_t { after, before };

// Starts out full of poison, which reads as NaN in every floating-point type and as a huge
// integer. Gigabytes are the exception: those are left untouched, so cost only the pages in use.
class Storage {
 public:
  Storage(std::size_t bytes, Fence fence);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  // The way to an element, which notes that its page is in use.
  [[nodiscard]] std::byte* at(std::size_t offset) const;

  // All of the data or, of gigabytes, the pages that `at` has been asked for.
  [[nodiscard]] std::vector<std::span<std::byte>> parts_in_use() const;

  // The pages to watch for stray writes: all of them, or none if there are too many to touch.
  [[nodiscard]] std::span<std::byte> watched() const;

  void set_writable(bool writable) const;

 private:
  [[nodiscard]] bool is_sparse() const;

  std::span<std::byte> pages_;
  std::byte* data_;
  std::size_t size_;
  mutable std::set<std::size_t> pages_in_use_;
};

bool is_poison(std::span<const std::byte> element);

}  // namespace sylvite_test
