// Inside the runtime a failure is an exception. It becomes a status and a message at the C API.
#pragma once

#include <sylvite/sylvite.h>

#include <locale>
#include <new>
#include <sstream>
#include <stdexcept>
#include <string>

#include "runtime/core/float_mode.h"

namespace sylvite::runtime {

class Failure : public std::runtime_error {
 public:
  // `culprit` names an earlier call, if the failure is that one's and not the current one's.
  Failure(sylvite_status status, const std::string& message, const char* culprit = nullptr)
      : std::runtime_error(message), status_(status), culprit_(culprit) {}
  [[nodiscard]] sylvite_status status() const { return status_; }
  [[nodiscard]] const char* culprit() const { return culprit_; }

 private:
  sylvite_status status_;
  const char* culprit_;
};

// A kernel has found its arguments outside what it was generated for.
struct KernelRefusal : Failure {
  explicit KernelRefusal(const std::string& why)
      : Failure(SYLVITE_DEVICE_ERROR, "a kernel failed: " + why) {}
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(sylvite_status status, const Parts&... parts) {
  std::ostringstream message;
  message.imbue(std::locale::classic());
  (message << ... << parts);
  throw Failure(status, message.str());
}

template <class... Parts>
[[noreturn]] void invalid(const Parts&... parts) {
  fail(SYLVITE_INVALID_ARGUMENT, parts...);
}

template <class... Parts>
[[noreturn]] void unsupported(const Parts&... parts) {
  fail(SYLVITE_UNSUPPORTED, parts...);
}

// Keeps the exception being handled as this thread's last error.
sylvite_status report_current_exception(const char* function) noexcept;

// The body of a C entry point.
template <class Body>
sylvite_status guarded(const char* function, Body body) noexcept {
  const StandardFloatMode float_mode;
  try {
    body();
    return SYLVITE_OK;
  } catch (...) {
    return report_current_exception(function);
  }
}

// What a pointer argument that may not be null points at.
template <class T>
T& required(const char* name, T* pointer) {
  if (pointer == nullptr) invalid(name, " is null");
  return *pointer;
}

}  // namespace sylvite::runtime
