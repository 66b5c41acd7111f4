#include "runtime/core/error.h"

#include <array>
#include <cstdio>

namespace sylvite::runtime {

namespace {

// No destructor and no allocation: it must work when memory is short, and after an unload.
thread_local std::array<char, 1024> last_error;

}  // namespace

sylvite_status report_current_exception(const char* function) noexcept {
  const auto report = [&](sylvite_status status, const char* message) {
    std::snprintf(last_error.data(), last_error.size(), "%s: %s", function, message);
    return status;
  };
  try {
    throw;
  } catch (const Failure& failure) {
    if (failure.culprit() != nullptr) function = failure.culprit();
    return report(failure.status(), failure.what());
  } catch (const std::bad_alloc&) {
    return report(SYLVITE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& exception) {
    return report(SYLVITE_DEVICE_ERROR, exception.what());
  } catch (...) {
    return report(SYLVITE_DEVICE_ERROR, "a callback threw an exception");
  }
}

}  // namespace sylvite::runtime

const char* sylvite_last_error(void) { return sylvite::runtime::last_error.data(); }
