// What a call tells the user's logger, or stderr under SYLVITE_LOG.
#pragma once

#include <sylvite/sylvite.h>

#include <chrono>
#include <string>

#include "runtime/core/shape.h"

namespace sylvite::runtime {

class CallLog {
 public:
  // False within the logger, whose own calls would otherwise never end.
  static bool is_wanted() noexcept;

  void add(const Shape& tensor);
  void finish(const char* name, sylvite_status status) const noexcept;

  const char* kernel = "";

 private:
  std::string tensors_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace sylvite::runtime
