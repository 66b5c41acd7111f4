#include "harness/tensors/random.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sylvite_test {

// SplitMix64.
std::uint64_t Random::next() {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  if (script_.size() >= 2) {
    bits = (script_[0] << 8 | script_[1]) + 1;
    script_ = script_.subspan(2);
  }
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

std::int64_t Random::integer(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(next() % (high - low + 1));
}

double Random::real(double low, double high) {
  const double fraction = static_cast<double>(next() >> 11) * 0x1p-53;
  return low * (1 - fraction) + high * fraction;
}

std::int64_t Random::size(std::int64_t most) {
  if (chance(0.03)) return 0;
  most = std::min(most, most_size_);
  const double magnitude = real(0, std::log2(static_cast<double>(most + 1)));
  if (chance(0.7)) return static_cast<std::int64_t>(std::exp2(magnitude));
  const std::int64_t power_of_two = std::int64_t{1} << std::lround(magnitude);
  return std::clamp<std::int64_t>(power_of_two + integer(-1, 1), 1, most);
}

Shape Random::shape_within(std::int64_t elements, std::int64_t rank) {
  Shape shape;
  while (std::ssize(shape) < rank) {
    const std::int64_t drawn = size(elements);
    shape.insert(shape.begin() + integer(0, std::ssize(shape)), drawn);
    elements /= std::max<std::int64_t>(drawn, 1);
  }
  return shape;
}

Tensor Random::reals(Tensor tensor, double low, double high) {
  Values values(tensor.part_count());
  Random source = unscripted();
  for (double& value : values) value = source.real(low, high);
  return tensor.assign(values);
}

Tensor Random::integers(Tensor tensor, std::int64_t low, std::int64_t high) {
  Values values(tensor.part_count());
  Random source = unscripted();
  for (double& value : values) value = static_cast<double>(source.integer(low, high));
  return tensor.assign(values);
}

Tensor Random::small_integers(Tensor tensor) { return integers(std::move(tensor), -4, 4); }

Tensor Random::with_special_values(Tensor tensor) {
  const std::vector<std::byte*> parts = tensor.parts();
  for (std::int64_t left = parts.empty() ? 0 : size(20); left > 0; --left) {
    const double special = pick({-kInf, kInf, kNaN, 0.0, -0.0});
    store(tensor.dtype(), pick(parts), special);
  }
  return tensor;
}

Strides Random::strides(const Shape& shape) {
  if (chance(0.4)) return strides_for(shape, Layout::row_major);
  if (chance(0.5)) return strides_for(shape, pick(kLayouts));

  std::vector<Placement> order;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    Placement placement = {dim, pick(Strides{1, 1, 1, -1, 2, -3}), pick(Strides{0, 0, 1, 5})};
    // The gaps of many dimensions would multiply to gigabytes.
    if (shape.size() - dim > 5) placement = {dim, placement.step < 0 ? -1 : 1};
    order.insert(order.begin() + integer(0, std::ssize(order)), placement);
  }
  Strides result = strides_for(shape, order);
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1) result[dim] = pick(Strides{0, 1, -7, 999, std::int64_t{1} << 40});
  }
  return result;
}

Tensor Random::output(Dtype dtype, const Shape& shape) {
  const Strides chosen = strides(shape);
  return Tensor::strided(dtype, shape, chosen, fence());
}

Tensor Random::input(Dtype dtype, const Shape& shape) {
  Strides chosen = strides(shape);
  for (std::int64_t& stride : chosen) {
    if (chance(0.05)) stride = 0;
  }
  return Tensor::strided(dtype, shape, chosen, fence());
}

}  // namespace sylvite_test
