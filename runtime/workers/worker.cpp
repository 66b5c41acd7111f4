#include "runtime/workers/worker.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "runtime/core/error.h"
#include "runtime/core/float_mode.h"
#include "runtime/workers/callers.h"
#include "runtime/workers/processors.h"
#include "runtime/workers/stretches.h"

namespace sylvite::runtime {

namespace {

void reserve(Scratch& scratch, int blocks, std::int64_t bytes) {
  const Lease held(scratch, u8, bytes);
  if (blocks > 1) reserve(scratch, blocks - 1, bytes);
}

}  // namespace

int Worker::threads() const { return team_ == nullptr || !worth_sharing_ ? 1 : team_->share(); }

void Worker::expect_work(double nanoseconds) {
  constexpr double kWorthWaking = 15'000, kWorthSharing = 5'000;
  worth_sharing_ = nanoseconds >= kWorthWaking;
  if (worth_sharing_ || nanoseconds < kWorthSharing || team_ == nullptr) return;
  // If such calls follow each other closely, the helpers are still awake from the last, or will be
  // for the next.
  const auto now = std::chrono::steady_clock::now();
  worth_sharing_ = now - std::exchange(team_->last_middling_call_, now) < ThreadPool::kSpin;
}

void Worker::ask_again_for_threads() {
  if (team_ != nullptr) team_->begin_call(team_->may_take_default_threads_);
}

void Worker::reserve_on_every_thread(int blocks, std::int64_t bytes) {
  reserve(scratch, blocks, bytes);
  for (int helper = 0; helper < threads() - 1; ++helper) {
    team_->add_helpers(helper + 1);
    reserve(team_->helpers_[helper].scratch, blocks, bytes);
  }
}

void Worker::throw_kernel_failure() {
  if (held_) std::rethrow_exception(std::exchange(held_, nullptr));
  fail(SYLVITE_DEVICE_ERROR, "a kernel failed");
}

void Worker::share_out(std::int64_t count, const void* body, ErasedBody call) {
  Team& team = *team_;
  const int threads = static_cast<int>(std::min<std::int64_t>(team.share(), count));
  team.add_helpers(threads - 1);

  Stretches stretches(count, threads);
  std::mutex failure_mutex;
  std::atomic<std::int64_t> first_failed = count;
  std::exception_ptr failure;
  auto drain = [&](std::int32_t thread) noexcept {
    const StandardFloatMode float_mode;
    Worker& worker = thread == 0 ? *this : team.helpers_[thread - 1];
    stretches.drain(thread, [&](std::int64_t i) {
      try {
        // Those below a failed one still run, since the lowest failure is the one to report.
        if (i < first_failed) call(body, worker, i);
      } catch (...) {
        const std::scoped_lock lock(failure_mutex);
        if (i < first_failed) {
          first_failed = i;
          failure = std::current_exception();
        }
      }
    });
  };

  team_ = nullptr;
  team.run(
      threads, [](void* work, std::int32_t i) { (*static_cast<decltype(drain)*>(work))(i); },
      &drain);
  team_ = &team;
  if (failure) std::rethrow_exception(failure);
}

Team::Team(const sylvite_context_options& options, Isa isa, const Allocator& allocator)
    : follows_processors_(options.threads == 0),
      threads_(follows_processors_ ? available_processors() : options.threads),
      host_parallel_for_(options.parallel_for),
      host_state_(options.parallel_for_state),
      allocator_(allocator),
      leader_({.isa = isa}, allocator) {
  constexpr int kMaxThreads = 4096;
  if (threads_ < 0 || threads_ > kMaxThreads) {
    invalid("threads is ", threads_, ", but it must be from 0 to ", kMaxThreads);
  }
}

Team::~Team() { abandon_pool_if_forked(); }

Worker& Team::begin_call(bool may_take_default_threads) {
  leader_.team_ = this;
  leader_.worth_sharing_ = true;
  may_take_default_threads_ = may_take_default_threads;
  share_ = may_take_default_threads ? 0 : 1;
  return leader_;
}

int Team::share() {
  if (!follows_processors_ || threads_ == 1) return threads_;
  if (share_ == 0) {
    last_callers_ = Caller::count_once_there_are(std::min(last_callers_, threads_));
    share_ = backoff_.limit(std::max(threads_ / last_callers_, 1), Backoff::Clock::now);
  }
  return share_;
}

void Team::end_period() {
  std::size_t largest = leader_.scratch.take_largest_request();
  for (Worker& helper : helpers_)
    largest = std::max(largest, helper.scratch.take_largest_request());
  keep_at_most(demand_.end_period(largest));
}

void Team::release_scratch() {
  end_period();
  keep_at_most(0);
  demand_ = {};
}

void Team::keep_at_most(std::size_t bytes) {
  leader_.scratch.keep_at_most(bytes);
  for (Worker& helper : helpers_) helper.scratch.keep_at_most(bytes);
}

void Team::add_helpers(int count) {
  while (std::ssize(helpers_) < count) helpers_.emplace_back(leader_.target, allocator_);
}

void Team::run(int count, ThreadPool::Task task, void* work) {
  if (host_parallel_for_ != nullptr) {
    host_parallel_for_(host_state_, count, task, work);
    return;
  }
  abandon_pool_if_forked();
  if (!pool_) {
    // A server that forks often pins each child afterwards.
    if (follows_processors_) threads_ = available_processors();
    pool_ = std::make_unique<ThreadPool>();
  }
  const auto start = Backoff::Clock::now();
  const bool had_cores = pool_->run(std::min(count, threads_), task, work);
  backoff_.note_job(start, Backoff::Clock::now(), count, had_cores);
}

void Team::abandon_pool_if_forked() {
  if (pool_ && pool_->lost_to_fork()) std::ignore = pool_.release();
}

}  // namespace sylvite::runtime
