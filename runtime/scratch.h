// One thread's temporary memory. Blocks are kept for the next call, so a warm one allocates
// nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/tensor.h"

namespace sylvite::runtime {

struct Allocator {
  void* (*allocate)(void* state, std::size_t bytes, std::size_t alignment);
  void (*deallocate)(void* state, void* memory);  // Null if the allocator keeps every block.
  void* state;

  static Allocator standard();
};

class Scratch {
 public:
  explicit Scratch(const Allocator& allocator) : allocator_(allocator) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Aligned for any vector. Throws if there is no memory.
  void* acquire(std::size_t count, std::size_t element_bytes);
  void release(void* memory);

 private:
  struct Block {
    void* memory = nullptr;
    std::size_t bytes = 0;
    bool in_use = false;
  };

  void give_back(Block& block) const;

  Allocator allocator_;
  std::array<Block, 16> blocks_;  // More than any operator holds at once.
};

// Uninitialised elements, borrowed from a Scratch for one scope.
class Lease : public Elements {
 public:
  Lease(Scratch& scratch, DType type, std::int64_t count)
      : Elements{count == 0 ? nullptr
                            : static_cast<std::byte*>(scratch.acquire(count, type.bytes())),
                 type},
        scratch_(scratch) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (data != nullptr) scratch_.release(data);
  }

 private:
  Scratch& scratch_;
};

// The same, for the runtime's own plain structs and numbers.
template <class T>
class LeasedArray {
 public:
  LeasedArray(Scratch& scratch, std::int64_t count)
      : bytes_(scratch, {SYLVITE_UINT, 8}, count * std::int64_t{sizeof(T)}) {}

  [[nodiscard]] T* data() const { return bytes_.as<T>(); }
  T& operator[](std::int64_t i) const { return data()[i]; }

 private:
  Lease bytes_;
};

}  // namespace sylvite::runtime
