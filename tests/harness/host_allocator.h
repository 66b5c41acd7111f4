// A host's allocator for scratch, which counts, and fails on demand.
#pragma once

#include <sylvite/sylvite.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace sylvite_test {

std::shared_ptr<std::byte> allocate_fenced(std::size_t bytes, std::size_t alignment);

// Hands out blocks with nothing behind them, so that misuse of scratch shows too. Declare it before
// the context that it serves.
class HostAllocator {
 public:
  explicit HostAllocator(sylvite_device device) : device_(device) {}
  ~HostAllocator();

  sylvite_context_options options(std::int32_t threads = 1);

  // Every allocation after so many fails, until recover(); or only the next one does.
  void fail_after(std::int64_t successes) { fail_between(successes, INT64_MAX); }
  void fail_once_after(std::int64_t successes) { fail_between(successes, successes + 1); }
  void recover() { fail_between(0, 0); }
  void limit_to(std::size_t bytes) { most_bytes_ = bytes; }

  [[nodiscard]] bool has_failed() const { return has_failed_; }
  [[nodiscard]] std::size_t live_bytes() const { return live_bytes_; }
  [[nodiscard]] std::size_t peak_bytes() const { return peak_bytes_; }
  [[nodiscard]] std::int64_t allocations() const { return allocations_; }

 private:
  struct Block {
    std::shared_ptr<std::byte> memory;
    std::size_t bytes;
  };

  void fail_between(std::int64_t first, std::int64_t end);
  void* allocate(std::size_t bytes, std::size_t alignment);
  void deallocate(void* memory);

  sylvite_device device_;
  std::mutex mutex_;
  std::map<void*, Block> blocks_;
  std::size_t live_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  std::int64_t allocations_ = 0;
  std::size_t most_bytes_ = SIZE_MAX;
  std::int64_t attempts_ = 0, first_failure_ = 0, end_of_failures_ = 0;
  bool has_failed_ = false;
};

}  // namespace sylvite_test
