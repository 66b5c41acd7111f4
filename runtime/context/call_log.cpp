#include "runtime/context/call_log.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <locale>
#include <mutex>
#include <sstream>

namespace sylvite::runtime {

namespace {

void log_to_stderr(void* /*state*/, const sylvite_call_record* call) {
  std::fprintf(stderr, "sylvite: %s(%s) %s %.1f us\n", call->name, call->tensors,
               call->error != nullptr ? call->error : call->kernel, call->seconds * 1e6);
}

bool environment_asks_for_log() {
  const char* const value = std::getenv("SYLVITE_LOG");
  return value != nullptr &&
         std::ranges::none_of(std::array{"", "0", "false", "no", "off"},
                              [&](const char* off) { return strcasecmp(value, off) == 0; });
}

// The two change together, under the lock. A call only looks at the first, to see if there is one.
struct Destination {
  std::atomic<sylvite_logger> logger = environment_asks_for_log() ? log_to_stderr : nullptr;
  void* state = nullptr;
  std::mutex mutex;
};
Destination& destination() {
  static Destination only;
  return only;
}

thread_local bool is_in_logger = false;

}  // namespace

bool CallLog::is_wanted() noexcept {
  return destination().logger.load(std::memory_order_relaxed) != nullptr && !is_in_logger;
}

void CallLog::add(const Shape& tensor) {
  const auto began = std::chrono::steady_clock::now();
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << (tensors_.empty() ? "" : ", ") << tensor.name << ": " << tensor.type << ' '
       << tensor.sizes;
  tensors_ += text.str();
  start_ += std::chrono::steady_clock::now() - began;  // That was no part of the call.
}

void CallLog::finish(const char* name, sylvite_status status) const noexcept {
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start_;
  const sylvite_call_record record{sizeof record,
                                   name,
                                   tensors_.c_str(),
                                   kernel,
                                   status == SYLVITE_OK ? nullptr : sylvite_last_error(),
                                   time.count()};
  std::unique_lock lock(destination().mutex);
  const sylvite_logger logger = destination().logger;
  void* const state = destination().state;
  lock.unlock();
  is_in_logger = true;
  try {
    if (logger != nullptr) logger(state, &record);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the call itself is over, and has its status.
  }
  is_in_logger = false;
}

}  // namespace sylvite::runtime

void sylvite_set_logger(sylvite_logger logger, void* state) {
  auto& to = sylvite::runtime::destination();
  const std::scoped_lock lock(to.mutex);
  to.logger = logger;
  to.state = state;
}
