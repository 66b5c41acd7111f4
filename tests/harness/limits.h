// For tests that input past a limit is refused at once, with no memory behind it.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <utility>

#include "harness/backend.h"
#include "harness/tensors/dtype.h"
#include "harness/tensors/layout.h"

namespace sylvite_test {

inline constexpr std::int64_t kMostSize = INT32_MAX;

// Claims any size, at an address that has no memory, and that is far from any other's.
class Claimed {
 public:
  Claimed(Dtype dtype, Shape shape, Strides strides = {})
      : shape_(std::move(shape)),
        strides_(std::move(strides)),
        view_{.data = reinterpret_cast<void*>((count_++ % 8 + 1) << 58),
              .ndim = static_cast<std::int32_t>(shape_.size()),
              .dtype = to_api(dtype),
              .shape = shape_.data(),
              .strides = strides_.empty() ? nullptr : strides_.data()} {}
  Claimed(const Claimed&) = delete;

  Claimed& at_offset(std::uint64_t bytes) {
    view_.byte_offset = bytes;
    return *this;
  }
  operator const sylvite_tensor*() const { return &view_; }

 private:
  static inline std::uintptr_t count_ = 0;
  Shape shape_;
  Strides strides_;
  sylvite_tensor view_;
};

// In a process that is killed after 5 seconds of work, and that can map only 64 MB more.
void expect_under_caps(const std::function<void()>& checks);

// Throws Failure unless each call was refused as unsupported, with these words.
void expect_past_limit(std::initializer_list<Outcome> outcomes, const Words& words);

// Gives `call` a CUDA context and the tensors, as on its device. It must take no scratch.
void expect_past_cuda_limit(sylvite_status (*call)(sylvite_context*, const sylvite_tensor* views),
                            std::initializer_list<const sylvite_tensor*> claimed);

}  // namespace sylvite_test
