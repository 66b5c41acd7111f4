#include "generators/recurrence/selective_step.h"

#include <cstdint>
#include <limits>
#include <numbers>

#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// With e = exp(-|x|), which never overflows, these are 1 / (1 + e) and e / (1 + e).
struct Sigmoid {
  explicit Sigmoid(const Expr& x) {
    const Expr one = constant(x.type(), 1), is_negative = exact_less(x, constant(x.type(), 0));
    const Expr small = flushed_exp(-abs(x));
    const Expr larger = exact_div(one, exact_add(one, small)), smaller = exact_mul(small, larger);
    of_x = select(is_negative, smaller, larger);
    of_minus_x = select(is_negative, larger, smaller);
  }

  Expr of_x, of_minus_x;
};

// max(x, 0) + log(1 + exp(-|x|)). The 1 is never added, so a tiny result is accurate too.
Expr softplus(const Expr& x) {
  const auto number = [&](double value) { return constant(x.type(), value); };
  const Expr small = flushed_exp(-abs(x));
  const Expr is_halved = exact_less(number(std::numbers::sqrt2 - 1), small);
  const Expr log = log_of_parts(select(is_halved, small * number(0.5) - number(0.5), small),
                                select(is_halved, number(1), number(0)));
  return exact_add(larger_or(number(0), x), log);
}

// As flushed_exp2 in f32, and within 3 ulps. Most of the scan's time is spent waiting on this chain
// of operations, so its polynomial has one term less, and is taken in pairs.
Expr short_exp2(const Expr& x) {
  const Expr finite = larger_or(Expr(-127.0F), x);
  // Adding this rounds a number, and leaves it in the sum's lowest bits as a biased exponent.
  const Expr former = 0x1.8p23F + 127;
  const Expr formed = exact_add(finite, former);
  const Expr fraction = exact_sub(finite, exact_sub(formed, former));
  return exact_mul(polynomial(fraction, {1, 0.6931469776, 0.2402224201, 0.05550733769,
                                         0.009671517535, 0.001326473523}),
                   reinterpret<float>(reinterpret<std::uint32_t>(formed) << 23));
}

}  // namespace

// It is finite, so that a step of size 0 leaves a state as it was.
Expr rate_of(const Expr& a) {
  const double lowest = a.type().bits() == 32 ? std::numeric_limits<float>::lowest()
                                              : std::numeric_limits<double>::lowest();
  return larger_or(constant(a.type(), lowest),
                   exact_mul(a, constant(a.type(), std::numbers::log2e)));
}

Expr decay(const Expr& size, const Expr& rate) {
  const Expr infinite_power = constant(size.type(), size.type().bits() == 32 ? 128 : 1024);
  const Expr power = smaller_or(infinite_power, exact_mul(size, rate));
  return size.type().bits() == 32 ? short_exp2(power) : flushed_exp2(power);
}

SelectiveStep::SelectiveStep(const SelectiveInputs& inputs, const Expr& channel, const Expr& step,
                             const Expr& group, const Expr& sample)
    : inputs_(inputs),
      u_(inputs.u(channel, step, group, sample)),
      z_(inputs.z(channel, step, group, sample)),
      skip_(inputs.skip(channel, 0, group, 0)) {
  const Expr delta = inputs.delta(channel, step, group, sample);
  biased_ = select(inputs.has_bias, exact_add(delta, inputs.bias(channel, 0, group, 0)), delta);
}

Fields SelectiveStep::prepared(const Expr& grad_out) const {
  const Expr size = select(inputs_.softplus, softplus(biased_), biased_);
  Fields fields = {size, exact_mul(size, u_)};
  if (grad_out.defined()) fields.push_back(gated(grad_out));
  return fields;
}

Expr SelectiveStep::output(const Expr& readout) const { return gated(with_skip(readout, u_)); }

Fields SelectiveStep::gradients(const Expr& grad_out, const Fields& prepared,
                                const StateSums& sums) const {
  const Expr &size = prepared[0], &of_readout = prepared[2];
  const Expr of_size = sums.of_size + sums.of_added * u_;
  const Sigmoid gate(z_);
  const Expr slope = exact_mul(gate.of_x, z_ * gate.of_minus_x + constant(z_.type(), 1));
  return {with_skip(exact_mul(sums.of_added, size), of_readout),
          select(inputs_.softplus, exact_mul(of_size, Sigmoid(biased_).of_x), of_size),
          exact_mul(with_skip(sums.readout, u_), exact_mul(grad_out, slope)),
          exact_mul(of_readout, u_)};
}

Expr SelectiveStep::gated(const Expr& value) const {
  return select(inputs_.has_z, exact_mul(value, exact_mul(z_, Sigmoid(z_).of_x)), value);
}

Expr SelectiveStep::with_skip(const Expr& value, const Expr& skipped) const {
  return select(inputs_.has_skip, skip_ * skipped + value, value);
}

}  // namespace sylvite::generators
