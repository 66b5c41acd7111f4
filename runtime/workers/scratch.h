// One thread's temporary memory. Blocks are kept for the next call, so a warm one allocates
// nothing. scratch_demand.h decides when a large one has been kept long enough.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "runtime/core/tensor.h"

namespace sylvite::runtime {

struct Allocator {
  void* (*allocate)(void* state, std::size_t bytes, std::size_t alignment);
  void (*deallocate)(void* state, void* memory);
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

  // Between calls, gives back each block that is larger than `bytes`.
  void keep_at_most(std::size_t bytes);
  // In bytes, since this was last asked.
  std::size_t take_largest_request() { return std::exchange(largest_request_, 0); }
  [[nodiscard]] std::uint64_t requests() const { return requests_; }

  // A block that is acquired while this is on is never given back, since a graph may use it.
  void set_pinning(bool on) { pinning_ = on; }

 private:
  struct Block {
    void* memory = nullptr;
    std::size_t bytes = 0;
    bool in_use = false;
    bool pinned = false;
  };

  Block& choose(std::size_t bytes);
  void enlarge(Block& block, std::size_t bytes) const;
  void give_back(Block& block) const;

  Allocator allocator_;
  std::array<Block, 32> blocks_;  // A bag's gradient holds the most at once: about 22.
  std::size_t largest_request_ = 0;
  std::uint64_t requests_ = 0;
  bool pinning_ = false;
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
