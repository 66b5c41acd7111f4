#include "runtime/scratch.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/error.h"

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
  if (block.memory == nullptr || allocator_.deallocate == nullptr) return;
  allocator_.deallocate(allocator_.state, block.memory);
  block = {};
}

void* Scratch::acquire(std::size_t count, std::size_t element_bytes) {
  // No memory is this large, and below it no size overflows.
  if (count > std::size_t{1} << 58) {
    fail(SYLVITE_OUT_OF_MEMORY, "out of memory: scratch would have ", count, " elements");
  }
  const std::size_t bytes = count * element_bytes;

  // The smallest free block that is large enough; failing that, the largest, to be replaced.
  Block* chosen = nullptr;
  for (Block& block : blocks_) {
    if (block.in_use) continue;
    if (chosen == nullptr ||
        (chosen->bytes < bytes ? block.bytes > chosen->bytes
                               : block.bytes >= bytes && block.bytes < chosen->bytes)) {
      chosen = &block;
    }
    if (block.memory == nullptr) break;  // Blocks are first used in order.
  }
  if (chosen == nullptr) fail(SYLVITE_OUT_OF_MEMORY, "all scratch blocks are in use");

  if (chosen->bytes < bytes) {
    constexpr std::size_t kAlignment = 256;  // What cuBLAS wants of its workspace.
    // Growing by half at least bounds both the allocations and, on CUDA, what is left behind.
    const std::size_t wanted = std::max(bytes, chosen->bytes + chosen->bytes / 2);
    const std::size_t rounded = (wanted + kAlignment - 1) / kAlignment * kAlignment;
    give_back(*chosen);
    void* const memory = allocator_.allocate(allocator_.state, rounded, kAlignment);
    if (memory == nullptr) {
      fail(SYLVITE_OUT_OF_MEMORY, "out of memory: could not allocate ", rounded,
           " bytes of scratch");
    }
    *chosen = {memory, rounded};
  }
  chosen->in_use = true;
  return chosen->memory;
}

void Scratch::release(void* memory) {
  std::ranges::find(blocks_, memory, &Block::memory)->in_use = false;
}

}  // namespace sylvite::runtime
