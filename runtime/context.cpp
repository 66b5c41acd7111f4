#include "runtime/context.h"

#include <algorithm>
#include <atomic>

#include "runtime/error.h"
#include "runtime/sized_struct.h"

namespace sylvite::runtime {

namespace {

sylvite_context_options with_thread_count(sylvite_context_options options) {
  constexpr int kMaxThreads = 4096;
  if (options.threads < 0 || options.threads > kMaxThreads) {
    invalid("threads is ", options.threads, ", but it must be from 0 to ", kMaxThreads);
  }
  if (options.threads == 0) options.threads = available_processors();
  return options;
}

Allocator choose_allocator(const sylvite_context_options& options) {
  if ((options.allocate == nullptr) != (options.deallocate == nullptr)) {
    invalid("allocate and deallocate must be given together");
  }
  if (options.allocate == nullptr) return Allocator::standard();
  return {options.allocate, options.deallocate, options.allocator_state};
}

// Set while a call has the shared context, and for good once the process is exiting.
std::atomic_flag shared_context_taken;

// Stops the threads at exit or unload, unless another thread is still in a call.
struct SharedContext {
  sylvite_context* context = nullptr;
  ~SharedContext() {
    if (!shared_context_taken.test_and_set()) delete context;
  }
} shared;

}  // namespace

Call::Call(sylvite_context* context) : context_(context) {
  if (context_ == nullptr && !shared_context_taken.test_and_set(std::memory_order_acquire)) {
    try {
      if (shared.context == nullptr) shared.context = new sylvite_context({});
    } catch (...) {
      shared_context_taken.clear();
      throw;
    }
    holds_shared_ = true;
    context_ = shared.context;
  }
  if (context_ == nullptr) {
    temporary_ = std::make_unique<sylvite_context>(sylvite_context_options{.threads = 1});
    context_ = temporary_.get();
  }
  context_->last_kernel = "";
  worker_ = &context_->team.begin_call();
}

Call::~Call() {
  if (holds_shared_) shared_context_taken.clear(std::memory_order_release);
}

}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_context::sylvite_context(const sylvite_context_options& options)
    : team(with_thread_count(options), choose_isa(options.isa), choose_allocator(options)) {}

sylvite_status sylvite_context_create(const sylvite_context_options* options,
                                      sylvite_context** context) {
  return guarded("context_create", [&] {
    required("context", context) = nullptr;
    *context = new sylvite_context(read_options(options));
  });
}

void sylvite_context_destroy(sylvite_context* context) { delete context; }

const char* sylvite_context_last_kernel(const sylvite_context* context) {
  return context == nullptr ? "" : context->last_kernel;
}
