#include "harness/calls/random_calls.h"

#include <algorithm>
#include <vector>

namespace sylvite_test {

RandomCall::RandomCall(Random& random, double spoil_rate, bool far_strides)
    : random(random), mischief(random, spoil_rate, far_strides), of_integers_(random.chance(0.5)) {}

Tensor RandomCall::operand(Dtype dtype, const Shape& shape) {
  const Tensor tensor = mischief.input(dtype, shape);
  if (tensor.dtype() == i8) return random.integers(tensor, -128, 127);
  return sometimes_special(of_integers_ ? random.small_integers(tensor) : random.reals(tensor));
}

Tensor RandomCall::indices_below(std::int64_t rows, const Shape& shape) {
  const Tensor indices = mischief.input(random.pick(kIndexTypes), shape);
  return mischief.entries(random.integers(indices, 0, rows - 1));
}

Tensor RandomCall::sometimes_special(const Tensor& tensor) {
  return random.chance(0.15) ? random.with_special_values(tensor) : tensor;
}

// Now and then it has many more dimensions, all short.
Shape RandomCall::shape(std::int64_t elements, std::int64_t least_rank, std::int64_t most_rank) {
  if (random.chance(0.9)) return random.shape_within(elements, random.integer(least_rank, 4));
  Shape sizes(random.integer(0, most_rank));
  for (std::int64_t& size : sizes) {
    size = std::min(random.integer(1, 3), elements);
    elements /= size;
  }
  return sizes;
}

Shape RandomCall::part_of(Shape shape) {
  if (random.chance(0.6)) return shape;
  shape.erase(shape.begin(), shape.begin() + random.integer(0, std::ssize(shape)));
  for (std::int64_t& size : shape) {
    if (random.chance(0.4)) size = 1;
  }
  return shape;
}

testing::AssertionResult RandomCall::check(const RandomKind& kind, const Context& context) {
  const AnyCall call = kind.make(*this);
  call->on(context);
  return mischief.has_struck() ? call->matches_reference_or_refuses() : call->matches_reference();
}

testing::AssertionResult RandomCall::check_any_operator(const Context& context) {
  return check(any_kind(random), context);
}

RandomKind any_kind(Random& random) {
  std::vector<RandomKind> kinds;
  for (const Descriptor& op : every_operator()) {
    kinds.insert(kinds.end(), op.random_calls.begin(), op.random_calls.end());
  }
  return random.pick(kinds);
}

}  // namespace sylvite_test
