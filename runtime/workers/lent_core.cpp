#include "runtime/workers/lent_core.h"

#include <pthread.h>

#include <ctime>

namespace sylvite::runtime {

bool is_running(std::thread& thread) {
  clockid_t clock{};
  timespec before{}, after{};
  return pthread_getcpuclockid(thread.native_handle(), &clock) != 0 ||
         clock_gettime(clock, &before) != 0 || clock_gettime(clock, &after) != 0 ||
         before.tv_nsec != after.tv_nsec;
}

LentCore::LentCore(std::thread& thread) : thread_(thread.native_handle()) {
  const int core = sched_getcpu();
  if (core < 0 || pthread_getaffinity_np(thread_, sizeof usual_, &usual_) != 0 ||
      !CPU_ISSET(core, &usual_)) {
    return;
  }
  cpu_set_t only{};
  CPU_SET(core, &only);
  has_moved_ = pthread_setaffinity_np(thread_, sizeof only, &only) == 0;
}

LentCore::~LentCore() {
  if (has_moved_) pthread_setaffinity_np(thread_, sizeof usual_, &usual_);
}

}  // namespace sylvite::runtime
