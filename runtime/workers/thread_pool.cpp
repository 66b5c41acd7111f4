#include "runtime/workers/thread_pool.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

namespace sylvite::runtime {

namespace {

// Waking a sleeping thread takes about as long as a small call, so a wait starts by spinning.
template <class Condition>
bool spin_until(Condition done) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + ThreadPool::kSpin;
  while (!done()) {
    if (Clock::now() > deadline) return false;
    __builtin_ia32_pause();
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
  for (std::thread& thread : threads_) thread.join();
}

bool ThreadPool::lost_to_fork() const { return getpid() != process_; }

void ThreadPool::run(int count, Task task, void* work) {
  try {
    while (std::ssize(threads_) < count - 1) {
      const HostSignalsBlocked while_starting;
      threads_.emplace_back([this] { help(); });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }

  task_ = task;
  work_ = work;
  finished_ = 0;
  invitations_ = count - 1;
  if (sleepers_ > 0) {
    const std::scoped_lock lock(mutex_);
    wake_.notify_all();
  }

  task(work, 0);

  const int helpers = count - 1 - invitations_.exchange(0);
  const auto all_finished = [&] { return finished_ == helpers; };
  if (spin_until(all_finished)) return;
  while (!all_finished()) std::this_thread::yield();
}

void ThreadPool::help() {
  while (wait_for_invitation()) {
    int invitation = invitations_;
    if (invitation > 0 && invitations_.compare_exchange_strong(invitation, invitation - 1)) {
      task_(work_, invitation);
      ++finished_;
    }
  }
}

bool ThreadPool::wait_for_invitation() {
  if (spin_until([this] { return invitations_ > 0; })) return true;
  std::unique_lock lock(mutex_);
  ++sleepers_;
  // Returning early only means another spin, during which the next job may well arrive.
  if (!stopping_ && invitations_ == 0) wake_.wait(lock);
  --sleepers_;
  return !stopping_;
}

}  // namespace sylvite::runtime
