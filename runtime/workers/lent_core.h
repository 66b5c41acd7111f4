// What a call does when one of its helpers has work in hand and no core to do it on.
#pragma once

#include <sched.h>

#include <thread>

namespace sylvite::runtime {

// Whether the thread's own clock is advancing.
bool is_running(std::thread& thread);

// For its lifetime, a thread may run only on the core that the calling one is on. The system then
// moves it at once, where it would otherwise wait for its own core. Does nothing if refused.
class LentCore {
 public:
  explicit LentCore(std::thread& thread);
  LentCore(const LentCore&) = delete;
  LentCore& operator=(const LentCore&) = delete;
  ~LentCore();

 private:
  pthread_t thread_;
  cpu_set_t usual_{};
  bool has_moved_ = false;
};

}  // namespace sylvite::runtime
