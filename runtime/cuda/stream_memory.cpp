#include "runtime/cuda/stream_memory.h"

#include <algorithm>
#include <utility>

namespace sylvite::runtime::cuda {

StreamMemory::StreamMemory(const Allocator& source)
    : source_(source), latest_use_(new_event()), awaited_use_(new_event()) {}

StreamMemory::~StreamMemory() {
  for (const Block& block : blocks_) source_.deallocate(source_.state, block.memory);
}

StreamMemory::Event StreamMemory::new_event() {
  const OutsideCapture outside_capture;
  Handle event = nullptr;
  check(driver().event_create(&event, kEventWithoutTiming), "create an event");
  return Event(event);
}

Allocator StreamMemory::allocator() {
  const auto allocate = [](void* state, std::size_t bytes, std::size_t alignment) {
    StreamMemory& self = *static_cast<StreamMemory*>(state);
    self.blocks_.reserve(self.blocks_.size() + 1);  // So that keeping the block cannot fail.
    const OutsideCapture outside_capture;
    void* const memory = self.source_.allocate(self.source_.state, bytes, alignment);
    if (memory != nullptr) self.blocks_.push_back({memory, bytes, State::held});
    return memory;
  };
  const auto give_back = [](void* state, void* memory) {
    std::vector<Block>& blocks = static_cast<StreamMemory*>(state)->blocks_;
    std::ranges::find(blocks, memory, &Block::memory)->state = State::given_back;
  };
  return {allocate, give_back, this};
}

// If this fails, so did the launches before it, and nothing is queued.
void StreamMemory::note_use_on(Handle stream) const {
  driver().event_record(latest_use_.get(), stream);
}

void StreamMemory::await_blocks_above(std::size_t bytes) {
  if (has_any(State::awaited)) return;
  for (Block& block : blocks_) {
    if (block.state == State::given_back && block.bytes > bytes) block.state = State::awaited;
  }
  if (has_any(State::awaited)) std::swap(latest_use_, awaited_use_);
}

void StreamMemory::free_awaited_blocks_if_idle() {
  if (!has_any(State::awaited)) return;
  const OutsideCapture outside_capture;
  if (driver().event_query(awaited_use_.get()) == 0) free_all(State::awaited);
}

void StreamMemory::wait_and_free_blocks() {
  if (!has_any(State::awaited) && !has_any(State::given_back)) return;
  const OutsideCapture outside_capture;
  for (Handle event : {awaited_use_.get(), latest_use_.get()}) {
    check(driver().event_synchronize(event), "finish the stream's work");
  }
  free_all(State::awaited);
  free_all(State::given_back);
}

bool StreamMemory::has_any(State state) const {
  return std::ranges::find(blocks_, state, &Block::state) != blocks_.end();
}

void StreamMemory::free_all(State state) {
  std::erase_if(blocks_, [&](const Block& block) {
    if (block.state == state) source_.deallocate(source_.state, block.memory);
    return block.state == state;
  });
}

}  // namespace sylvite::runtime::cuda
