#include "generators/scan/close_sum.h"

#include <cmath>

namespace sylvite::generators {

using namespace Halide;

namespace {

constexpr double kLargestFirst = 16000;
// Terms further below the first than this are as good as 0, and further above, too large.
constexpr double kReach = 48;
constexpr double kLargestTotal = 0x1p60;

}  // namespace

CloseSum::CloseSum(const Expr& first) : first_(first), exponent_(exponent_of_exp(first)) {}

Rounded CloseSum::plus(const Rounded& sum, const Expr& x) const {
  const Expr reach = constant(x.type(), kReach);
  const Expr near = max(smaller_or(x, first_ + reach), first_ - reach);  // NaN becomes too large.
  return add_to_larger(sum.sum, exact_sub(exp_over(near, exponent_), sum.excess));
}

Expr CloseSum::holds(const Expr& total) const {
  return exact_less(abs(first_), constant(total.type(), kLargestFirst)) &&
         exact_less(total, constant(total.type(), kLargestTotal));
}

ExpSum CloseSum::as_exp_sum(const Rounded& total) const {
  const Scaled scaled = normalised({total.sum, exponent_});
  const Expr excess = total.excess * power_of_two(exact_sub(exponent_, scaled.exponent));
  // If only the first term counted, the bracket must still close on it.
  const Expr lone = !exact_less(exp_over(first_, exponent_), exact_sub(total.sum, total.excess));
  const Type type = first_.type();
  return {scaled.exponent, scaled.significand, excess, first_,
          select(lone, constant(type, -HUGE_VAL), first_ + constant(type, kReach))};
}

Expr CloseSum::log_after(const ExpSum& before, const Expr& sum, const Expr& first_sum) const {
  const Type type = sum.type();
  const Expr common = max(before.exponent, exponent_);
  const Expr shrink = power_of_two(exact_sub(before.exponent, common));
  const Expr later = sum * power_of_two(exact_sub(exponent_, common)) - before.excess * shrink;
  const Expr estimate = scaled_log({exact_add(exact_mul(before.sum, shrink), later), common});

  // The estimate will not do if what came before is huge or NaN, when these terms change nothing,
  // or if the first term is all that there is so far, when the result must be exactly that.
  const Expr swamped = !exact_less(before.largest, constant(type, kLargestFirst + 8 * kReach));
  const Expr from_nothing = exact_less(before.largest, first_ - constant(type, 3 * kReach));
  const Expr known_up_to = select(swamped, constant(type, HUGE_VAL), from_nothing, first_sum, 0);
  return select(exact_less(known_up_to, sum), estimate, select(swamped, before.log(), first_));
}

}  // namespace sylvite::generators
