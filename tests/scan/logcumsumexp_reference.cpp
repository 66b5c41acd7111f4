#include "scan/logcumsumexp_reference.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <sstream>

#include "harness/failure.h"

namespace sylvite_test {
namespace {

using Complex = std::complex<Wide>;

// Terms of the gradient that are below this share of their g may be lost.
const double kFlushedInF32 = std::exp(-78);
const double kFlushedInF64 = std::exp(-690);

// Eleven spare bits do not outlast 10^7 roundings.
template <class Number>
class CompensatedSum {
 public:
  void add(Number term) {
    term -= excess_;
    const Number next = sum_ + term;
    excess_ = (next - sum_) - term;
    sum_ = next;
  }
  void scale(Wide factor) {
    sum_ *= factor;
    excess_ *= factor;
  }
  [[nodiscard]] Number value() const { return sum_; }

 private:
  Number sum_ = 0;
  Number excess_ = 0;
};

// The sum of exp(x) so far. Its shift moves seldom, not with each new maximum, since that rounds.
struct Prefix {
  static constexpr Wide kShiftSlack = 8;

  // Returns the factor by which the earlier terms shrank.
  Wide add(double x) {
    if (!std::isfinite(x)) {
      if (x != -kInf) non_finite += x;
      return 1;
    }
    Wide factor = 1;
    if (x - shift > kShiftSlack) {
      factor = std::exp(shift - x);
      shift = x;
    }
    sum.scale(factor);
    sum.add(std::exp(x - shift));
    if (x < 0) negative_terms.add(std::exp(Wide{x}));
    zeros += x == 0 ? 1 : 0;
    has_positive = has_positive || x > 0;
    ++finite_entries;
    return factor;
  }

  [[nodiscard]] Bounded log(Dtype dtype) const {
    if (non_finite != 0) return {non_finite};
    if (finite_entries <= 1) return {shift};
    const bool is_led_by_zero = zeros > 0 && !has_positive;
    const Wide y = is_led_by_zero
                       ? std::log1p(negative_terms.value() + static_cast<Wide>(zeros - 1))
                       : shift + std::log(sum.value());
    const double tolerance = logcumsumexp_tolerance(dtype, static_cast<double>(y));
    if (!is_led_by_zero || y <= std::exp(-60)) return {y, tolerance};
    return {y, std::min(tolerance, 16 * ulp(dtype, static_cast<double>(y)))};
  }

  double non_finite = 0;  // Becomes +inf, or NaN for good.
  std::int64_t finite_entries = 0;
  Wide shift = -kInf;
  CompensatedSum<Wide> sum;  // Of exp(x - shift).

  // Where the largest entry is 0, the result must also be accurate relative to itself.
  CompensatedSum<Wide> negative_terms;
  std::int64_t zeros = 0;
  bool has_positive = false;
};

class ComplexPrefix {
 public:
  void add(double real, double phase) {
    // As in C's cexp, an infinite real part settles the size whatever the phase is.
    if (std::isfinite(real) && !std::isfinite(phase)) real = kNaN;
    sum_.scale(sizes_.add(real));
    if (std::isfinite(real)) sum_.add(std::exp(Complex(real - sizes_.shift, phase)));
  }

  // The phase's tolerance is the relative error of the sum, which grows as its terms cancel.
  [[nodiscard]] std::array<Bounded, 2> log(Dtype part) const {
    if (sizes_.non_finite != 0 || sizes_.finite_entries == 0) return {sizes_.log(part), {kNaN}};
    const Wide size = std::abs(sum_.value());
    const Wide real = sizes_.shift + std::log(size);
    const Wide phase = std::arg(sum_.value());
    const auto tolerance = [&](Wide y) {
      return logcumsumexp_tolerance(part, static_cast<double>(y));
    };
    const auto cancellation = static_cast<double>(sizes_.sum.value() / size);
    return {Bounded{real, tolerance(real)},
            {phase, tolerance(phase) + cancellation * tolerance(1)}};
  }

 private:
  Prefix sizes_;
  CompensatedSum<Complex> sum_;
};

// The sum of g * exp(x - y) over some steps, for any x that they all hold. They come last first.
class Gradient {
 public:
  void add(double g, const Prefix& step) {
    if (step.finite_entries == 0 && step.non_finite == 0) return;
    if (std::isnan(step.non_finite)) non_finite_ = kNaN;
    if (!std::isfinite(g)) {
      non_finite_ += g;
      return;
    }
    total_of_g_ += std::abs(g);
    if (step.non_finite != 0) return;

    if (step.shift != shift_ && magnitude_ != 0) {
      const Wide gap = shift_ - step.shift;
      const Wide factor = std::exp(-gap);
      sum_.scale(factor);
      distance_ = (distance_ + magnitude_ * gap) * factor;
      magnitude_ *= factor;
    }
    shift_ = step.shift;
    const Wide share = g / step.sum.value();
    sum_.add(share);
    magnitude_ += std::abs(share);
    distance_ += std::abs(share) * std::log(step.sum.value());
  }

  // Each term may be off by a few tens of eps, and by eps times y - x.
  [[nodiscard]] Bounded at(double x, Dtype dtype) const {
    constexpr double kEpsilons = 24;
    if (x == -kInf) return {0};
    if (non_finite_ != 0) return {x == kInf ? kNaN : non_finite_};
    if (total_of_g_ == 0) return {0};
    if (!std::isfinite(x)) return {kNaN};
    if (magnitude_ == 0) return {0};

    const Dtype wide = accumulator_of(dtype);
    const Wide weight = std::exp(x - shift_);
    const Wide value = weight * sum_.value();
    const auto error = static_cast<double>(
        ulp(wide, 1) * weight * (distance_ + magnitude_ * (kEpsilons + (shift_ - x))) +
        total_of_g_ * (wide == f64 ? kFlushedInF64 : kFlushedInF32));
    return {value, error + ulp(dtype, static_cast<double>(std::abs(value)) + error) / 2};
  }

 private:
  double non_finite_ = 0;
  Wide total_of_g_ = 0;
  Wide shift_ = 0;
  CompensatedSum<Wide> sum_;  // Of g * exp(shift_ - y).
  Wide magnitude_ = 0;        // Of those terms' absolute values...
  Wide distance_ = 0;         // ...and of these times y - shift_.
};

// Calls scan(positions, results) for each sequence. Positions come in the order of summing.
template <class Scan>
Expected scan_each_sequence(const LogcumsumexpArguments& arguments, Scan scan) {
  const Tensor& input = arguments.input;
  Shape shape = input.shape().empty() ? Shape{1} : input.shape();
  const Strides strides = strides_for(shape, Layout::row_major);
  const std::int64_t dim = arguments.dim < 0 ? arguments.dim + std::ssize(shape) : arguments.dim;
  std::vector<std::int64_t> positions(shape[dim]);
  shape[dim] = 1;

  Expected expected = {input.shape(), std::vector<Bounded>(input.part_count())};
  for (const std::int64_t start : element_offsets(shape, strides)) {
    for (std::int64_t i = 0; i < std::ssize(positions); ++i)
      positions[i] = start + i * strides[dim];
    if (arguments.reverse) std::ranges::reverse(positions);
    scan(positions, expected.elements);
  }
  return expected;
}

Expected complex_reference(const LogcumsumexpArguments& arguments) {
  const Values x = arguments.input.values();
  return scan_each_sequence(arguments, [&](const auto& positions, std::vector<Bounded>& y) {
    ComplexPrefix prefix;
    for (const std::int64_t at : positions) {
      if (!arguments.exclusive) prefix.add(x[2 * at], x[2 * at + 1]);
      std::ranges::copy(prefix.log(part_of(arguments.input.dtype())), &y[2 * at]);
      if (arguments.exclusive) prefix.add(x[2 * at], x[2 * at + 1]);
    }
  });
}

bool is_same_logarithm(Dtype part, double real, double phase, const Bounded& wanted_real,
                       const Bounded& wanted_phase) {
  if (std::isnan(wanted_real.value)) return std::isnan(real);
  if (std::isinf(wanted_real.value)) return real == wanted_real.value;
  const Wide off = real - wanted_real.value;
  const Wide beyond_rounding =
      off - std::clamp<Wide>(off, -wanted_real.tolerance, wanted_real.tolerance);
  const Complex ratio = std::exp(Complex(beyond_rounding, phase - wanted_phase.value));
  return std::abs(phase) <= round_to(part, std::numbers::pi) &&
         std::abs(ratio - Wide{1}) <= wanted_phase.tolerance;
}

}  // namespace

Expected logcumsumexp_reference(const LogcumsumexpArguments& arguments) {
  if (is_complex(arguments.input.dtype())) return complex_reference(arguments);
  const Values x = arguments.input.values();
  return scan_each_sequence(arguments, [&](const auto& positions, std::vector<Bounded>& y) {
    Prefix prefix;
    for (const std::int64_t at : positions) {
      if (!arguments.exclusive) prefix.add(x[at]);
      y[at] = prefix.log(arguments.input.dtype());
      if (arguments.exclusive) prefix.add(x[at]);
    }
  });
}

Expected logcumsumexp_backward_reference(const Tensor& grad_out,
                                         const LogcumsumexpArguments& arguments) {
  const Values x = arguments.input.values();
  const Values g = grad_out.values();
  return scan_each_sequence(arguments, [&](const auto& positions, std::vector<Bounded>& dx) {
    std::vector<Prefix> prefixes(positions.size() + 1);  // Of each length.
    for (std::size_t i = 0; i < positions.size(); ++i) {
      prefixes[i + 1] = prefixes[i];
      prefixes[i + 1].add(x[positions[i]]);
    }
    Gradient gradient;
    for (std::size_t i = positions.size(); i-- > 0;) {
      const std::int64_t at = positions[i];
      if (!arguments.exclusive) gradient.add(g[at], prefixes[i + 1]);
      dx[at] = gradient.at(x[at], arguments.input.dtype());
      if (arguments.exclusive) gradient.add(g[at], prefixes[i]);
    }
  });
}

double logcumsumexp_tolerance(Dtype dtype, double y) {
  const double unit = ulp(dtype, std::max(std::abs(y), 1.0));
  if (dtype == f64) return 8 * unit;
  return dtype == f32 ? 4 * unit : unit;
}

void check_never_falls(const Tensor& actual, const LogcumsumexpArguments& arguments) {
  const Values y = actual.values();
  scan_each_sequence(arguments, [&](const auto& positions, const std::vector<Bounded>&) {
    const auto falls = [&](std::int64_t from, std::int64_t to) { return y[to] < y[from]; };
    const auto step = std::ranges::adjacent_find(positions, falls);
    if (step == positions.end()) return;
    std::ostringstream message;
    message.precision(17);
    message << "out steps down from " << y[step[0]] << " to " << y[step[1]] << " at element "
            << step[1];
    throw Failure(message.str());
  });
}

void check_complex_logarithms(const Tensor& actual, const Expected& expected) {
  const Values y = actual.values();
  for (std::size_t i = 0; i < y.size(); i += 2) {
    const Bounded& real = expected.elements.at(i);
    const Bounded& phase = expected.elements.at(i + 1);
    if (is_same_logarithm(part_of(actual.dtype()), y[i], y[i + 1], real, phase)) continue;
    std::ostringstream message;
    message.precision(17);
    message << "element " << i / 2 << " of out is " << Complex(y[i], y[i + 1]) << ", not "
            << Complex(real.value, phase.value) << " within "
            << Complex(real.tolerance, phase.tolerance);
    throw Failure(message.str());
  }
}

}  // namespace sylvite_test
