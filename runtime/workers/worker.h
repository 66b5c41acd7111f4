// The threads of one call. A Worker is what one of them has to itself, and is the user_context
// that kernels pass to Halide's hooks.
#pragma once

#include <sylvite/sylvite.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>

#include "runtime/dispatch/target.h"
#include "runtime/workers/backoff.h"
#include "runtime/workers/scratch.h"
#include "runtime/workers/scratch_demand.h"
#include "runtime/workers/thread_pool.h"

namespace sylvite::runtime {

class Blas;
class Team;
namespace cuda {
class Gpu;
}

class Worker {
 public:
  Worker(Target target, const Allocator& allocator, cuda::Gpu* gpu = nullptr)
      : target(target), gpu(gpu), scratch(allocator) {}

  // Calls body(worker, i) for each i in [0, count), on the team's threads unless this worker is
  // already in a parallel loop. If some throw, rethrows what the lowest i threw.
  template <class Body>
  void parallel_for(std::int64_t count, const Body& body) {
    if (threads() == 1 || count <= 1) {
      for (std::int64_t i = 0; i < count; ++i) body(*this, i);
      return;
    }
    share_out(count, &body, [](const void* erased, Worker& worker, std::int64_t i) {
      (*static_cast<const Body*>(erased))(worker, i);
    });
  }

  // The same for a body that prefetches for the next i, which the same thread then mostly gets.
  template <class Body>
  void parallel_in_runs(std::int64_t count, const Body& body) {
    const std::int64_t run = std::clamp<std::int64_t>(count / 8 / threads(), 1, 16);
    parallel_for((count + run - 1) / run, [&](Worker& worker, std::int64_t task) {
      for (std::int64_t i = task * run; i < std::min((task + 1) * run, count); ++i) body(worker, i);
    });
  }

  // The same for a body with parallel loops of its own, which get the threads if `count` is too
  // small to share out evenly.
  template <class Body>
  void outer_for(std::int64_t count, const Body& body) {
    if (count >= std::int64_t{8} * threads()) return parallel_for(count, body);
    for (std::int64_t i = 0; i < count; ++i) body(*this, i);
  }

  // How many threads a parallel loop would get.
  [[nodiscard]] int threads() const;
  // Keeps the rest of the call on this thread if `nanoseconds` of work would not repay waking
  // others.
  void expect_work(double nanoseconds);
  // Between two steps of a long call: threads that were not to be had earlier may be now.
  void ask_again_for_threads();

  // Allocates now, so that every thread of a parallel loop can later hold `blocks` blocks of this
  // size without allocating.
  void reserve_on_every_thread(int blocks, std::int64_t bytes);

  // Runs a generated kernel, and throws if it fails.
  template <class Function, class... Arguments>
  void run(Function* kernel, Arguments&&... arguments) {
    if (kernel(this, arguments...) != 0) throw_kernel_failure();
  }

  // The same for a kernel that is listed BY_ARRAY. The first argument is left for this to fill in.
  void run_by_array(int (*kernel)(void**), void** arguments) {
    Worker* self = this;
    arguments[0] = static_cast<void*>(&self);
    if (kernel(arguments) != 0) throw_kernel_failure();
  }

  // The body of one of Halide's hooks, which returns its error code. No exception may cross a
  // kernel, so the first that `body` throws is held for run() to throw.
  template <class Body>
  static int in_hook(void* user_context, Body body) noexcept {
    Worker& worker = *static_cast<Worker*>(user_context);
    try {
      body(worker);
      return 0;
    } catch (...) {
      if (!worker.held_) worker.held_ = std::current_exception();
      return -1;
    }
  }

  [[nodiscard]] bool on_cuda() const { return target.device == DeviceKind::cuda; }

  const Target target;
  cuda::Gpu* const gpu;  // On CUDA, a worker stands for a stream, and scratch is on the device.
  Blas* blas = nullptr;
  bool overwrites_input = false;  // From when this is set, the call could not start again.
  Scratch scratch;

 private:
  friend class Team;
  using ErasedBody = void (*)(const void* body, Worker& worker, std::int64_t i);

  void share_out(std::int64_t count, const void* body, ErasedBody call);
  [[noreturn]] void throw_kernel_failure();

  Team* team_ = nullptr;  // Null when this worker has to run loops alone.
  bool worth_sharing_ = true;
  std::exception_ptr held_;
};

class Team {
 public:
  Team(const sylvite_context_options& options, Isa isa, const Allocator& allocator);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  // The calling thread's worker, ready for a new call. A number of threads that the user gave holds
  // in any case.
  Worker& begin_call(bool may_take_default_threads);

  // Between calls. The first gives back the scratch that recent calls have not needed.
  void end_period();
  void release_scratch();

 private:
  friend class Worker;

  // How many threads this call may use. It is settled when first asked for.
  int share();
  void add_helpers(int count);
  void keep_at_most(std::size_t bytes);
  void run(int count, ThreadPool::Task task, void* work);
  void abandon_pool_if_forked();

  bool follows_processors_;  // The caller has left the number of threads open.
  bool may_take_default_threads_ = true;
  int threads_;
  int share_ = 0, last_callers_ = 1;
  Backoff backoff_;
  sylvite_parallel_for host_parallel_for_;
  void* host_state_;
  Allocator allocator_;
  Worker leader_;
  std::deque<Worker> helpers_;
  ScratchDemand demand_;  // Of all the threads, since any of them may get any task.
  std::unique_ptr<ThreadPool> pool_;
  std::chrono::steady_clock::time_point last_middling_call_;
};

}  // namespace sylvite::runtime
