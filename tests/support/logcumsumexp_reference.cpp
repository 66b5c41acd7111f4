#include "support/logcumsumexp_reference.h"

#include <algorithm>
#include <cmath>

namespace sylvite_test {
namespace {

// Eleven spare bits do not outlast 10^7 roundings. So the sum is compensated, and its shift moves
// seldom, not with each new maximum.
class Prefix {
 public:
  void add(double x) {
    if (x == -kInf) return;
    if (!std::isfinite(x)) {
      non_finite_ += x;
      return;
    }
    if (x - shift_ > kShiftSlack) {
      const Wide scale = std::exp(shift_ - x);
      sum_ *= scale;
      excess_ *= scale;
      shift_ = x;
    }
    const Wide term = std::exp(x - shift_) - excess_;
    const Wide next = sum_ + term;
    excess_ = (next - sum_) - term;
    sum_ = next;
    ++finite_entries_;
  }

  [[nodiscard]] Bounded log_sum_exp(Dtype dtype) const {
    if (non_finite_ != 0) return {non_finite_};
    if (finite_entries_ <= 1) return {shift_};
    const Wide y = shift_ + std::log(sum_);
    return {y, logcumsumexp_tolerance(dtype, static_cast<double>(y))};
  }

 private:
  static constexpr Wide kShiftSlack = 8;

  double non_finite_ = 0;  // Becomes +inf, or NaN for good.
  std::int64_t finite_entries_ = 0;
  Wide shift_ = -kInf;
  Wide sum_ = 0;  // Of exp(x - shift_).
  Wide excess_ = 0;
};

}  // namespace

Expected logcumsumexp_reference(const LogcumsumexpArguments& arguments) {
  const auto& [input, signed_dim, reverse, exclusive] = arguments;
  Shape shape = input.shape().empty() ? Shape{1} : input.shape();
  const Strides strides = strides_for(shape, Layout::row_major);
  const std::int64_t dim = signed_dim < 0 ? signed_dim + std::ssize(shape) : signed_dim;
  const std::int64_t length = shape[dim];
  shape[dim] = 1;

  const Values x = input.values();
  Expected expected = {input.shape(), std::vector<Bounded>(x.size())};
  for (const std::int64_t start : element_offsets(shape, strides)) {
    Prefix prefix;
    for (std::int64_t step = 0; step < length; ++step) {
      const std::int64_t at = start + (reverse ? length - 1 - step : step) * strides[dim];
      if (!exclusive) prefix.add(x[at]);
      expected.elements[at] = prefix.log_sum_exp(input.dtype());
      if (exclusive) prefix.add(x[at]);
    }
  }
  return expected;
}

double logcumsumexp_tolerance(Dtype dtype, double y) {
  const double unit = ulp(dtype, std::max(std::abs(y), 1.0));
  if (dtype == f64) return 8 * unit;
  return dtype == f32 ? 4 * unit : unit;
}

}  // namespace sylvite_test
