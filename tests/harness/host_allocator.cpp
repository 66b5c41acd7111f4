#include "harness/host_allocator.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "harness/device.h"
#include "harness/tensors/storage.h"

namespace sylvite_test {

std::shared_ptr<std::byte> allocate_fenced(std::size_t bytes, std::size_t alignment) {
  const std::size_t aligned_bytes = (bytes + alignment - 1) / alignment * alignment;
  const auto storage = std::make_shared<Storage>(aligned_bytes, Fence::after);
  return {storage, storage->data()};
}

HostAllocator::~HostAllocator() { EXPECT_EQ(live_bytes_, 0U) << "scratch was leaked"; }

sylvite_context_options HostAllocator::options(std::int32_t threads) {
  return {.threads = threads,
          .allocate =
              [](void* self, std::size_t bytes, std::size_t alignment) {
                return static_cast<HostAllocator*>(self)->allocate(bytes, alignment);
              },
          .deallocate = [](void* self,
                           void* memory) { static_cast<HostAllocator*>(self)->deallocate(memory); },
          .allocator_state = this};
}

void HostAllocator::fail_between(std::int64_t first, std::int64_t end) {
  attempts_ = 0;
  first_failure_ = first;
  end_of_failures_ = end;
}

void* HostAllocator::allocate(std::size_t bytes, std::size_t alignment) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t attempt = attempts_++;
  if ((attempt >= first_failure_ && attempt < end_of_failures_) ||
      live_bytes_ + bytes > most_bytes_) {
    has_failed_ = true;
    return nullptr;
  }
  const auto memory =
      is_cuda(device_) ? allocate_on(device_, bytes) : allocate_fenced(bytes, alignment);
  blocks_[memory.get()] = {memory, bytes};
  ++allocations_;
  live_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, live_bytes_);
  return memory.get();
}

void HostAllocator::deallocate(void* memory) {
  const std::scoped_lock lock(mutex_);
  const auto block = blocks_.extract(memory);
  ASSERT_FALSE(block.empty()) << "freed memory that was not allocated";
  live_bytes_ -= block.mapped().bytes;
}

}  // namespace sylvite_test
