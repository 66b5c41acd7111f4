// Hands out the parts of a call, and now and then spoils one.
#pragma once

#include <cstdint>
#include <optional>

#include "harness/tensors/random.h"

namespace sylvite_test {

class Mischief {
 public:
  // `rate` is the chance of each thing that can go wrong. With `far_strides`, a few tensors span
  // tens of gigabytes, which are mapped but not touched.
  Mischief(Random& random, double rate, bool far_strides = false)
      : random_(random), rate_(rate), far_strides_(far_strides) {}

  // Whether to spoil the next thing. A spoiled call may still be a valid one.
  bool strikes();
  [[nodiscard]] bool has_struck() const { return has_struck_; }

  std::int64_t number(std::int64_t good);
  double real(double good);

  // Poisoned, and in any layout. No two elements of `distinct` are one.
  Tensor input(Dtype dtype, const Shape& shape);
  Tensor distinct(Dtype dtype, const Shape& shape);
  Tensor output(Dtype dtype, const Shape& shape);

  // May put any number among indices or offsets.
  Tensor entries(Tensor tensor);

 private:
  Dtype any_if_struck(Dtype good);
  Shape any_if_struck(Shape good);
  Tensor laid_out(Dtype dtype, const Shape& shape, bool may_repeat);

  Random& random_;
  double rate_;
  bool far_strides_;
  bool has_struck_ = false;
  std::optional<Tensor> some_input_;
};

// At or beside a limit of some integer type, or small.
std::int64_t awkward_integer(Random& random);

}  // namespace sylvite_test
