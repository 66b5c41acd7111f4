// Seeded test data, the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>

#include "harness/tensors/tensor.h"

namespace sylvite_test {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  // Each choice comes from the next two of a fuzzer's bytes, for as long as they last. Tensors are
  // filled from a seed, or one would use them all up.
  explicit Random(std::span<const std::uint8_t> script) : script_(script) { state_ = next(); }

  [[nodiscard]] Random unscripted() { return Random(next()); }

  // Both ends are included.
  std::int64_t integer(std::int64_t low, std::int64_t high);
  double real(double low, double high);
  bool chance(double probability) { return real(0, 1) < probability; }

  template <class Range = std::initializer_list<double>>
  auto pick(const Range& choices) {
    return std::data(choices)[integer(0, std::ssize(choices) - 1)];
  }

  // Up to `most`, favouring small sizes and the neighbours of powers of two. Now and then 0.
  std::int64_t size(std::int64_t most);

  // From now on, no size is larger.
  void limit_sizes(std::int64_t most) { most_size_ = most; }

  // Sizes are drawn in a random order, so that each has its turn at being the large one.
  Shape shape_within(std::int64_t elements, std::int64_t rank);

  Tensor reals(Tensor tensor, double low = -1, double high = 1);
  Tensor integers(Tensor tensor, std::int64_t low, std::int64_t high);

  // Sums of these are exact, so one lost term shows however many there are.
  Tensor small_integers(Tensor tensor);

  // Overwrites a few elements with infinities, NaN and zeros.
  Tensor with_special_values(Tensor tensor);

  // Poisoned tensors with dimensions in any order and direction, with or without gaps, and fenced
  // at either end. An input may also repeat its elements through a stride of zero.
  Tensor output(Dtype dtype, const Shape& shape);
  Tensor input(Dtype dtype, const Shape& shape);

 private:
  std::uint64_t next();
  Strides strides(const Shape& shape);
  Fence fence() { return chance(0.7) ? Fence::after : Fence::before; }

  std::span<const std::uint8_t> script_;
  std::uint64_t state_ = 0;
  std::int64_t most_size_ = INT64_MAX;
};

}  // namespace sylvite_test
