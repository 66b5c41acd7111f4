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
  for (const Block& block : blocks_) {
    if (block.memory != nullptr) allocator_.deallocate(allocator_.state, block.memory);
  }
}

void* Scratch::acquire(std::size_t bytes) {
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
    constexpr std::size_t kGranule = 4096;
    // Growing by half at least bounds both the allocations and, on CUDA, what is left behind.
    const std::size_t wanted = std::max(bytes, chosen->bytes + chosen->bytes / 2);
    const std::size_t rounded = (wanted + kGranule - 1) / kGranule * kGranule;
    if (chosen->memory != nullptr) allocator_.deallocate(allocator_.state, chosen->memory);
    *chosen = {};
    chosen->memory = allocator_.allocate(allocator_.state, rounded, kAlignment);
    if (chosen->memory == nullptr) {
      fail(SYLVITE_OUT_OF_MEMORY, "out of memory: could not allocate ", rounded,
           " bytes of scratch");
    }
    chosen->bytes = rounded;
  }
  chosen->in_use = true;
  return chosen->memory;
}

void Scratch::release(void* memory) {
  std::ranges::find(blocks_, memory, &Block::memory)->in_use = false;
}

}  // namespace sylvite::runtime
