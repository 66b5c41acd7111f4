#include "runtime/workers/thread_pool.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "runtime/core/processor.h"
#include "runtime/workers/lent_core.h"

namespace sylvite::runtime {

namespace {

constexpr std::chrono::microseconds kMoment{10};

// Waking a sleeping thread takes about as long as a small call, so a wait starts by spinning. After
// a moment it gives way to any other thread that wants the core.
template <class Condition>
bool spin_until(Condition done, std::chrono::microseconds longest) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  while (!done()) {
    const auto waited = Clock::now() - start;
    if (waited > longest) return false;
    waited > kMoment ? std::this_thread::yield() : pause_briefly();
  }
  return true;
}

// A new thread inherits the signal mask. The host's signals are for the host's threads, so this
// blocks all but those that a thread causes itself.
class HostSignalsBlocked {
 public:
  HostSignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int own : {SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP}) {
      sigdelset(&blocked, own);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &callers_);
  }
  HostSignalsBlocked(const HostSignalsBlocked&) = delete;
  HostSignalsBlocked& operator=(const HostSignalsBlocked&) = delete;
  ~HostSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &callers_, nullptr); }

 private:
  sigset_t callers_;
};

}  // namespace

ThreadPool::ThreadPool() : process_(getpid()) {}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (Helper& helper : helpers_) {
    if (helper.thread.joinable()) helper.thread.join();
  }
}

bool ThreadPool::lost_to_fork() const { return getpid() != process_; }

bool ThreadPool::run(int count, Task task, void* work) {
  try {
    for (int i = 0; i < count - 1; ++i) {
      Helper& helper = i < std::ssize(helpers_) ? helpers_[i] : helpers_.emplace_back();
      if (helper.thread.joinable()) continue;
      const HostSignalsBlocked while_starting;
      helper.thread = std::thread([this, &helper] { help(helper); });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }

  task_ = task;
  work_ = work;
  callers_core_.store(sched_getcpu(), std::memory_order_relaxed);
  finished_ = 0;
  invitations_ = count - 1;
  if (sleepers_ > 0) {
    const std::scoped_lock lock(mutex_);
    wake_.notify_all();
  }

  const auto start = std::chrono::steady_clock::now();
  task(work, 0);
  if (const int helpers = count - 1 - invitations_.exchange(0); helpers > 0 || count == 1) {
    unaided_ = {};
    return wait_for(helpers);
  }
  constexpr std::chrono::milliseconds kLongestToWake{1};
  unaided_ += std::chrono::steady_clock::now() - start;
  if (unaided_ < kLongestToWake) return true;
  unaided_ = {};
  return false;
}

// A helper may lose its core in the middle of a task, and would then be gone for milliseconds. This
// thread has nothing else to do, so it lends its own. Returns false if it had to.
bool ThreadPool::wait_for(int helpers) {
  const auto all_finished = [&] { return finished_ == helpers; };
  bool had_cores = true;
  while (!spin_until(all_finished, kMoment)) {
    for (Helper& helper : helpers_) {
      if (!helper.is_working || is_running(helper.thread)) continue;
      const LentCore lent(helper.thread);
      spin_until([&] { return !helper.is_working; }, kSpin);
      had_cores = false;
    }
  }
  return had_cores;
}

void ThreadPool::help(Helper& self) {
  while (wait_for_invitation()) {
    int invitation = invitations_;
    if (invitation <= 0) continue;
    // On the caller's own core it could only take the caller's time.
    if (sched_getcpu() == callers_core_.load(std::memory_order_relaxed)) {
      std::this_thread::yield();
      if (invitations_ <= 0) continue;
    }
    self.is_working = true;
    if (invitations_.compare_exchange_strong(invitation, invitation - 1)) {
      task_(work_, invitation);
      ++finished_;
    }
    self.is_working = false;
  }
}

bool ThreadPool::wait_for_invitation() {
  if (spin_until([this] { return invitations_ > 0; }, kSpin)) return true;
  std::unique_lock lock(mutex_);
  ++sleepers_;
  // Returning early only means another spin, during which the next job may well arrive.
  if (!stopping_ && invitations_ == 0) wake_.wait(lock);
  --sleepers_;
  return !stopping_;
}

}  // namespace sylvite::runtime
