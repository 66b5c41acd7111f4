#include "python/core/shared_context.h"

#include <unistd.h>

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "python/core/exchange.h"
#include "python/core/gil.h"

namespace sylvite::python {

namespace {

// In calls, and as in runtime/workers/scratch_demand.h.
constexpr std::int64_t kCallsInPeriod = 64, kLeastPatience = 512, kLongestCycle = 65536;

std::int64_t calls = 0;

// A thread's context ends with the thread, without the GIL, so the list holds it weakly.
std::vector<std::weak_ptr<SharedContext>>& all_contexts() {
  static auto& all = *new std::vector<std::weak_ptr<SharedContext>>;
  return all;
}

}  // namespace

SharedContext::SharedContext(const std::optional<sylvite_context_options>& options)
    : on_cuda_(options && is_cuda(options->device)),
      process_(getpid()),
      last_call_(calls),
      patience_(kLeastPatience) {
  if (options) context_.emplace(*options);
}

std::shared_ptr<SharedContext> SharedContext::make(
    const std::optional<sylvite_context_options>& options) {
  auto shared = std::make_shared<SharedContext>(options);
  std::erase_if(all_contexts(), [](const auto& each) { return each.expired(); });
  all_contexts().push_back(shared);
  return shared;
}

void SharedContext::abandon(std::shared_ptr<SharedContext> shared) {
  std::erase_if(all_contexts(), [&](const auto& each) { return each.lock() == shared; });
  std::ignore = new std::shared_ptr(std::move(shared));
}

SharedContext::InCall::InCall(SharedContext& shared) : shared_(shared) {
  shared.note_call();
  ++shared.calls_under_way_;
}

void SharedContext::note_call() {
  // A context that has come back is likely part of a cycle, so it is awaited for longer.
  const std::int64_t idle = ++calls - last_call_;
  patience_ = idle > kLongestCycle ? kLeastPatience : std::max(patience_, 2 * idle);
  last_call_ = calls;
  has_scratch_ = true;
  if (calls % kCallsInPeriod == 0) release_those_long_idle();
}

// On CUDA a release waits for the device, and all threads share one context anyway.
void SharedContext::release_those_long_idle() {
  for (const auto& each : all_contexts()) {
    const auto shared = each.lock();
    if (shared && !shared->on_cuda_ && shared->has_scratch_ &&
        calls - shared->last_call_ > shared->patience_) {
      shared->release_unless_busy();
    }
  }
}

void SharedContext::release_all() {
  for (const auto& each : std::vector(all_contexts())) {
    if (const auto shared = each.lock()) {
      shared->release_unless_busy();
      shared->patience_ = kLeastPatience;
    }
  }
}

void SharedContext::release_unless_busy() {
  if (on_cuda_ && process_ != getpid()) return;  // CUDA does not survive a fork.
  const std::unique_lock own_turn(turn, std::try_to_lock);
  if (!own_turn) return;
  // A call may be waiting for its turn, and those on the null context take no turns.
  has_scratch_ = calls_under_way_ > 0;
  std::optional<WithoutGil> while_waiting;
  if (on_cuda_) {
    while_waiting.emplace();
    // The last call's stream may be gone by now, and the next call sets its own.
    detail::check(sylvite_context_set_stream(get(), nullptr));
  }
  release_scratch(get());
}

}  // namespace sylvite::python
