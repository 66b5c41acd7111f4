#include "harness/calls/mischief.h"

#include <algorithm>

namespace sylvite_test {

std::int64_t awkward_integer(Random& random) {
  const std::uint64_t edge = std::uint64_t{1}
                             << random.pick(std::array{0, 1, 16, 28, 31, 31, 32, 56, 62, 63});
  return static_cast<std::int64_t>((random.chance(0.7) ? edge : -edge) + random.integer(-2, 1));
}

bool Mischief::strikes() {
  const bool now = rate_ > 0 && random_.chance(rate_);
  has_struck_ |= now;
  return now;
}

std::int64_t Mischief::number(std::int64_t good) {
  if (!strikes()) return good;
  return random_.chance(0.5) ? good + random_.integer(-2, 2) : awkward_integer(random_);
}

double Mischief::real(double good) {
  return strikes() ? random_.pick({0, -0.0, -1, kInf, -kInf, kNaN}) : good;
}

Tensor Mischief::input(Dtype dtype, const Shape& shape) {
  const Dtype type = any_if_struck(dtype);
  Tensor tensor = laid_out(type, any_if_struck(shape), true);
  if (!some_input_ || tensor.storage().size() > some_input_->storage().size()) some_input_ = tensor;
  return tensor;
}

Tensor Mischief::distinct(Dtype dtype, const Shape& shape) {
  const Dtype type = any_if_struck(dtype);
  return laid_out(type, any_if_struck(shape), false);
}

Tensor Mischief::output(Dtype dtype, const Shape& shape) {
  if (strikes()) return random_.input(dtype, shape);
  Tensor tensor = distinct(dtype, shape);
  const std::size_t needed = tensor.storage().size();
  if (!some_input_ || some_input_->storage().size() < needed || !strikes()) return tensor;
  const auto element = static_cast<std::int64_t>(size_of(some_input_->dtype()));
  const auto spare = static_cast<std::int64_t>(some_input_->storage().size() - needed) / element;
  if (size_of(tensor.dtype()) != size_of(some_input_->dtype())) return tensor;
  return tensor.moved_into(*some_input_, std::min(random_.size(spare + 1), spare) * element);
}

Tensor Mischief::entries(Tensor tensor) {
  if (tensor.size() == 0 || !strikes()) return tensor;
  std::byte* const entry = random_.pick(tensor.elements());
  const std::int64_t value =
      random_.chance(0.5) ? random_.integer(-1, 110) : awkward_integer(random_);
  std::copy_n(reinterpret_cast<const std::byte*>(&value),
              std::min(size_of(tensor.dtype()), sizeof value), entry);
  return tensor;
}

Dtype Mischief::any_if_struck(Dtype good) {
  return strikes() ? static_cast<Dtype>(random_.integer(0, static_cast<int>(boolean))) : good;
}

Shape Mischief::any_if_struck(Shape good) {
  if (!strikes()) return good;
  if (good.empty() || random_.chance(0.3)) {
    good.insert(good.begin() + random_.integer(0, std::ssize(good)),
                random_.chance(0.8) ? 1 : random_.integer(2, SYLVITE_MAX_RANK), 1);
    return good;
  }
  const auto size = good.begin() + random_.integer(0, std::ssize(good) - 1);
  if (random_.chance(0.3)) {
    good.erase(size);
  } else {
    *size = random_.pick(Shape{0, 1, *size + 1, std::max<std::int64_t>(*size - 1, 0)});
  }
  return good;
}

Tensor Mischief::laid_out(Dtype dtype, const Shape& shape, bool may_repeat) {
  constexpr std::int64_t kMostFarSteps = 40;
  const std::size_t dim = shape.empty() ? 0 : random_.integer(0, std::ssize(shape) - 1);
  if (!far_strides_ || shape.empty() || shape[dim] < 2 || shape[dim] > kMostFarSteps ||
      !random_.chance(0.05)) {
    return may_repeat ? random_.input(dtype, shape) : random_.output(dtype, shape);
  }
  has_struck_ = true;  // A table's rows may not be so far apart.
  Shape near = shape;
  near[dim] = 1;
  Strides strides = strides_for(near, random_.pick(kLayouts));
  const std::int64_t far = std::int64_t{1} << (shape[dim] > 4 ? 29 : 31);
  strides[dim] = (far + random_.integer(-1, 1)) * (random_.chance(0.7) ? 1 : -1);
  return Tensor::strided(dtype, shape, strides);
}

}  // namespace sylvite_test
