#include "runtime/context/shared_contexts.h"

#include <array>
#include <span>
#include <utility>

namespace sylvite::runtime {

namespace {

struct alignas(64) Slot {
  std::atomic_flag taken;  // Set while a call has it, and for good once the process is exiting.
  sylvite_context* context = nullptr;
  bool was_used = false;  // Since the last look for idle ones.

  // Stops the threads at exit or unload, unless another thread is still in a call.
  ~Slot() {
    if (!taken.test_and_set()) delete context;
  }
};
std::array<Slot, 256> slots;

// A context's scratch shrinks only during its own calls, so the first context sees to those that a
// burst of callers has left behind.
void release_idle_scratch() {
  for (Slot& slot : std::span(slots).subspan(1)) {
    const Claim held = try_to_claim(slot.taken);
    if (!held) continue;
    if (slot.context == nullptr) return;
    if (!std::exchange(slot.was_used, false)) slot.context->release_scratch();
  }
}

}  // namespace

SharedContext claim_shared_context() {
  constexpr std::uint64_t kCallsBetweenLooks = 4096;
  for (Slot& slot : slots) {
    Claim held = slot.taken.test(std::memory_order_relaxed) ? nullptr : try_to_claim(slot.taken);
    if (!held) continue;
    if (slot.context == nullptr) slot.context = new sylvite_context({});
    slot.was_used = true;
    if (&slot == slots.data() && slot.context->calls % kCallsBetweenLooks == 0)
      release_idle_scratch();
    return {std::move(held), slot.context};
  }
  return {};
}

void release_shared_scratch() {
  for (Slot& slot : slots) {
    const Claim held = try_to_claim(slot.taken);
    if (held && slot.context != nullptr) slot.context->release_scratch();
  }
}

}  // namespace sylvite::runtime
