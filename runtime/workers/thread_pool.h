// The threads behind a call's parallel loops. They help with one job at a time. Halide's own pool
// is global, ignores affinity, takes a lock for each task and does not survive fork.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>

namespace sylvite::runtime {

class ThreadPool {
 public:
  // How long a thread waits for more work before it sleeps.
  static constexpr std::chrono::microseconds kSpin{100};

  using Task = void (*)(void* work, std::int32_t helper);

  ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // Calls task(work, 0) here, and task(work, i), with 0 < i < count, on each other thread that
  // arrives before that returns. So any one call must be able to finish the whole job.
  // Returns false if the helpers seem to be short of cores.
  bool run(int count, Task task, void* work);

  // After a fork the threads are gone and the lock may be held: the pool can only be abandoned.
  [[nodiscard]] bool lost_to_fork() const;

 private:
  struct Helper {
    std::thread thread;
    std::atomic<bool> is_working = false;
  };

  void help(Helper& self);
  bool wait_for_invitation();
  bool wait_for(int helpers);

  std::deque<Helper> helpers_;
  pid_t process_;
  Task task_ = nullptr;
  void* work_ = nullptr;
  std::atomic<int> callers_core_ = -1;
  std::chrono::steady_clock::duration unaided_{};  // In the jobs since a helper last came.
  std::atomic<int> invitations_ = 0;
  std::atomic<int> finished_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
};

}  // namespace sylvite::runtime
