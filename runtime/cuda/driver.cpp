#include "runtime/cuda/driver.h"

#include "runtime/core/error.h"

namespace sylvite::runtime::cuda {

namespace {

const char* describe(const Driver& api, Result result) {
  const char* text = nullptr;
  api.error_string(result, &text);
  return text != nullptr ? text : "unknown error";
}

Driver start() {
  Driver api;
  if (const Result result = api.init(0); result != 0) {
    unsupported("the CUDA driver has no usable device: ", describe(api, result));
  }
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = start();
  return api;
}

void check(Result result, const char* doing) {
  if (result == 0) return;
  fail(result == kOutOfMemory ? SYLVITE_OUT_OF_MEMORY : SYLVITE_DEVICE_ERROR, "could not ", doing,
       ": ", describe(driver(), result), " (CUDA error ", result, ")");
}

std::optional<std::uint64_t> capture_on(Handle stream) {
  int status = 0;
  std::uint64_t id = 0;
  const Result result = driver().capture_info(stream, &status, &id, nullptr, nullptr, nullptr);
  return result == kWouldJoinCapture || status != 0 ? std::optional(id) : std::nullopt;
}

Current::Current(Handle context) { check(driver().context_push(context), "use the device"); }

Current::~Current() {
  Handle ours = nullptr;
  driver().context_pop(&ours);
}

}  // namespace sylvite::runtime::cuda
