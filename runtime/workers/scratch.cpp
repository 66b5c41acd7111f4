#include "runtime/workers/scratch.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/core/error.h"

namespace sylvite::runtime {

Allocator Allocator::standard() {
  return {.allocate = [](void* /*state*/, std::size_t bytes,
                         std::size_t alignment) { return std::aligned_alloc(alignment, bytes); },
          .deallocate = [](void* /*state*/, void* memory) { std::free(memory); }};
}

Scratch::~Scratch() {
  for (Block& block : blocks_) give_back(block);
}

void Scratch::give_back(Block& block) const {
  if (block.memory != nullptr && !block.pinned)
    allocator_.deallocate(allocator_.state, block.memory);
  block = {};
}

// The smallest free block that is large enough; failing that, the largest, to be replaced.
Scratch::Block& Scratch::choose(std::size_t bytes) {
  Block* chosen = nullptr;
  for (Block& block : blocks_) {
    if (block.in_use) continue;
    if (chosen == nullptr ||
        (chosen->bytes < bytes ? block.bytes > chosen->bytes
                               : block.bytes >= bytes && block.bytes < chosen->bytes)) {
      chosen = &block;
    }
    if (block.memory == nullptr) break;  // The blocks that have memory come first.
  }
  if (chosen == nullptr) fail(SYLVITE_OUT_OF_MEMORY, "all scratch blocks are in use");
  return *chosen;
}

void Scratch::enlarge(Block& block, std::size_t bytes) const {
  constexpr std::size_t kAlignment = 256;  // What cuBLAS wants of its workspace.
  const auto aligned = [](std::size_t size) {
    return (size + kAlignment - 1) / kAlignment * kAlignment;
  };
  const auto allocate = [&](std::size_t size) {
    block.memory = allocator_.allocate(allocator_.state, size, kAlignment);
    block.bytes = block.memory != nullptr ? size : 0;
    return block.memory != nullptr;
  };
  // Growing by half bounds the number of allocations while sizes creep up, but is not a need.
  const std::size_t roomy = aligned(block.bytes + block.bytes / 2);
  const std::size_t exact = aligned(bytes);
  give_back(block);
  if ((roomy > exact && allocate(roomy)) || allocate(exact)) return;
  fail(SYLVITE_OUT_OF_MEMORY, "out of memory: could not allocate ", exact, " bytes of scratch");
}

void* Scratch::acquire(std::size_t count, std::size_t element_bytes) {
  // No memory is this large, and below it no size overflows.
  if (count > std::size_t{1} << 58) {
    fail(SYLVITE_OUT_OF_MEMORY, "out of memory: scratch would have ", count, " elements");
  }
  const std::size_t bytes = count * element_bytes;
  Block& block = choose(bytes);
  if (block.bytes < bytes) enlarge(block, bytes);
  block.in_use = true;
  block.pinned |= pinning_;
  largest_request_ = std::max(largest_request_, bytes);
  ++requests_;
  return block.memory;
}

void Scratch::keep_at_most(std::size_t bytes) {
  for (Block& block : blocks_) {
    if (block.bytes > bytes && !block.pinned) give_back(block);
  }
  std::ranges::partition(blocks_, [](const Block& block) { return block.memory != nullptr; });
}

void Scratch::release(void* memory) {
  std::ranges::find(blocks_, memory, &Block::memory)->in_use = false;
}

}  // namespace sylvite::runtime
