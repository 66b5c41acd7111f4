// The last step before a scan's kernel runs: its arguments are gathered, in order, into an array.
#pragma once

#include <array>
#include <initializer_list>

#include "runtime/core/small_vector.h"
#include "runtime/dispatch/kernel_buffer.h"
#include "runtime/scan/scan_problem.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

template <int kMostBuffers>
class ScanArguments {
 public:
  // Every kernel's first arguments are scalars. They must outlive this.
  template <class... Scalars>
  explicit ScanArguments(Scalars&... scalars) : pointers_{nullptr, &scalars...} {}

  void add(Elements first, std::initializer_list<Axis> axes) {
    pointers_.push_back(buffers_.at(added_++).describe(first, axes));
  }
  // One buffer for each of `count` arrays that lie `stride` apart.
  void add_each(int count, Elements first, std::int64_t stride, std::initializer_list<Axis> axes) {
    for (int i = 0; i < count; ++i) add(first + i * stride, axes);
  }

  void run(Worker& worker, const ScanKernel& kernel) {
    worker.run_by_array(kernel.run, pointers_.begin());
  }

 private:
  static constexpr int kMostScalars = 5;  // With the worker.

  SmallVector<void*, kMostScalars + kMostBuffers> pointers_;
  std::array<KernelBuffer, kMostBuffers> buffers_;
  int added_ = 0;
};

}  // namespace sylvite::runtime
