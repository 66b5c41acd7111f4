// Memory between two inaccessible pages. Sanitizers cannot see inside generated kernels, but a
// page fault can.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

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

  // The pages to watch for stray writes: all of them, or none if there are too many to touch.
  [[nodiscard]] std::span<std::byte> watched() const;

  void set_writable(bool writable) const;

 private:
  std::span<std::byte> pages_;
  std::byte* data_;
};

bool is_poison(std::span<const std::byte> element);

}  // namespace sylvite_test
