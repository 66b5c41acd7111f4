#include "generators/product/activation.h"

#include <cmath>
#include <numbers>
#include <vector>

#include "generators/common/maths.h"
#include "protocol/linear.h"

namespace sylvite::generators {

using namespace Halide;
using protocol::Activation;

namespace {

// Beyond this size every activation is at its limit, and a product with 0 can give no NaN.
Expr far_out(const Expr& x) { return constant(x.type(), x.type().bits() == 32 ? 200 : 1000); }

Expr relu(const Expr& x) { return larger_or(constant(x.type(), 0), x); }

// The exponential is of a negative number, so it never overflows.
Expr sigmoid(const Expr& x) {
  const Expr one = constant(x.type(), 1);
  const Expr small = flushed_exp2(exact_mul(abs(x), constant(x.type(), -std::numbers::log2e)));
  return exact_div(select(exact_less(x, constant(x.type(), 0)), small, one), exact_add(one, small));
}

Expr times_sigmoid(const Expr& x, const Expr& gate) {
  return exact_mul(larger_or(-far_out(x), x), sigmoid(gate));
}

Expr gelu_tanh(const Expr& x) {
  const double slope = 2 * std::sqrt(2 / std::numbers::pi);
  const Expr near = smaller_or(far_out(x), larger_or(-far_out(x), x));
  const Expr factor = exact_mul(near, near) * constant(x.type(), 0.044715 * slope);
  return times_sigmoid(x, exact_mul(near, factor + constant(x.type(), slope)));
}

// gelu(x) = relu(x) - a Q(a), where a = |x| and Q is the normal distribution's upper tail. With
// t = 4 / (4 + a), Q(a) is exp(-a^2 / 2) t times a polynomial in t, fitted for the error in a Q(a).
Expr gelu(const Expr& x) {
  static const std::vector<double> f32_tail = {
      0.09866974782223353,  0.11363941113167887, 0.019282472738197862, 0.29197486077345225,
      -0.27850550801066093, 0.3479736253972814,  -0.09303461781969397};
  static const std::vector<double> f64_tail = {
      0.09973503983394766, 0.09975451113356423, 0.09320649944095376,   0.08374542487249202,
      0.04699354387653374, 0.11458817888525558, -0.20369969509645972,  0.5509148991312931,
      -0.9904451763606048, 1.3491997728531582,  -1.3905690921741805,   1.018839703980056,
      -0.5071710470744408, 0.162438164092714,   -0.029691088339796463, 0.0020723298153755,
      8.80311301385913e-05};
  const Type type = x.type();
  const Expr a = smaller_or(abs(x), far_out(x));
  const Expr t = exact_div(constant(type, 4), exact_add(a, constant(type, 4)));
  const Expr density =
      flushed_exp2(exact_mul(exact_mul(a, constant(type, -std::numbers::log2e / 2)), a));
  const Expr tail = polynomial(t, type.bits() == 32 ? f32_tail : f64_tail);
  return exact_sub(relu(x), exact_mul(exact_mul(tail, exact_mul(t, a)), density));
}

}  // namespace

Expr activate(const Expr& x, const Expr& which) {
  const auto is = [&](Activation activation) { return which == static_cast<int>(activation); };
  return select(is(Activation::relu), relu(x), is(Activation::gelu), gelu(x),
                is(Activation::gelu_tanh), gelu_tanh(x), is(Activation::silu), times_sigmoid(x, x),
                is(Activation::sigmoid), sigmoid(x), x);
}

}  // namespace sylvite::generators
