// The device memory behind one stream's scratch. Kernels may still be queued on a block that the
// scratch gives back, so it is freed only when an event shows that the stream has got past them.
// Events outlive their stream, which the caller may destroy at any time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/cuda/driver.h"
#include "runtime/workers/scratch.h"

namespace sylvite::runtime::cuda {

// Everything here needs the device's context current.
class StreamMemory {
 public:
  explicit StreamMemory(const Allocator& source);
  StreamMemory(const StreamMemory&) = delete;
  StreamMemory& operator=(const StreamMemory&) = delete;
  // Frees every block, so the device must be idle.
  ~StreamMemory();

  Allocator allocator();

  // After each call that has used scratch, unless it was captured.
  void note_use_on(Handle stream) const;

  // Freeing may wait for the whole device, so a call that merely repeats the last must not do it.
  // Blocks that have been given back are left until this is called, and small ones after that too.
  void await_blocks_above(std::size_t bytes);
  void free_awaited_blocks_if_idle();
  // All that have been given back.
  void wait_and_free_blocks();

 private:
  enum class State : std::uint8_t { held, given_back, awaited };
  struct Block {
    void* memory;
    std::size_t bytes;
    State state;
  };
  struct DestroyEvent {
    void operator()(Handle event) const { driver().event_destroy(event); }
  };
  using Event = std::unique_ptr<void, DestroyEvent>;

  static Event new_event();
  [[nodiscard]] bool has_any(State state) const;
  void free_all(State state);

  Allocator source_;
  std::vector<Block> blocks_;
  // On a busy stream the latest use is never over, so the blocks await an earlier one.
  Event latest_use_, awaited_use_;
};

}  // namespace sylvite::runtime::cuda
