// What linear_recurrence and its gradient share: the checks of their options, and the scan itself.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <optional>

#include "runtime/core/tensor.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

// The steps of a call, and views of its tensors that have them in the order that they are taken.
class Steps {
 public:
  // `sizes` are the result's.
  Steps(const Sizes& sizes, std::int64_t dim, const sylvite_linear_recurrence_options& options);

  // `like` has the type that the call is in.
  void check_initial(const Shape& initial, const Shape& like) const;

  [[nodiscard]] int dim() const { return dim_; }
  [[nodiscard]] std::int64_t count() const { return sizes_[dim_]; }

  // These have the result's rank, and stride 0 wherever the tensor is broadcast.
  [[nodiscard]] Tensor all_of(const Tensor& tensor) const;
  [[nodiscard]] Tensor one_of(const Tensor& initial) const;

  // Of such a view. A negative `length` runs backwards from `first`.
  [[nodiscard]] Tensor some(const Tensor& view, std::int64_t first, std::int64_t length) const;

 private:
  Sizes sizes_;  // A 0-d result is one step.
  int rank_;
  int dim_;
  bool reverse_;
};

// On views from `Steps`, which are not empty. Returns the name of its main kernel.
const char* recur(Worker& worker, const Tensor& a, const Tensor& b,
                  const std::optional<Tensor>& initial, int dim, const Tensor& out);

}  // namespace sylvite::runtime
