// How an operator on rows brings a 1-D or 2-D tensor to its kernel, after the checks.
#pragma once

#include <optional>

#include "runtime/core/tensor.h"
#include "runtime/dispatch/kernel.h"
#include "runtime/staging/stand_in.h"

namespace sylvite::runtime {

// A 1-D or 2-D tensor as a kernel takes it, through dense scratch if need be.
class Plane {
 public:
  enum class Copy : bool { if_need_be, always };

  Plane(Worker& worker, const Tensor& t, StandIn::For role, Copy copy = Copy::if_need_be)
      : name_(t.name), first_(t.elements()) {
    inner_ = {t.sizes[t.rank() - 1], {t.strides[t.rank() - 1]}};
    if (t.rank() == 2) outer_ = {t.sizes[0], {t.strides[0]}};
    if (t.empty() || (copy == Copy::if_need_be && inner_.fits_kernel() && outer_.fits_kernel()))
      return;
    stand_in_.emplace(worker, role, first_, 0, LoopPointers<1>{&inner_, &outer_});
  }

  [[nodiscard]] Elements first() const { return first_; }
  [[nodiscard]] Axis inner() const { return {inner_.extent, inner_.strides[0]}; }
  [[nodiscard]] Axis outer() const { return {outer_.extent, outer_.strides[0]}; }
  [[nodiscard]] Tensor matrix() const {
    return {name_, first_, {outer_.extent, inner_.extent}, {outer_.strides[0], inner_.strides[0]}};
  }

  [[nodiscard]] KernelBuffer buffer() const { return {first_, {inner(), outer()}}; }
  // Kernels refuse null and empty buffers, even those that they will not read.
  [[nodiscard]] KernelBuffer buffer_or(std::byte* unread) const {
    if (first_.data == nullptr) return {{unread, first_.type}, {{1, 0}, {1, 0}}};
    return buffer();
  }

  void write_back(Worker& worker) const {
    if (stand_in_) stand_in_->write_back(worker);
  }

 private:
  const char* name_;
  Elements first_;
  Loop<1> inner_ = Loop<1>::once();
  Loop<1> outer_ = Loop<1>::once();
  std::optional<StandIn> stand_in_;
};

}  // namespace sylvite::runtime
