#include "generators/scan/close_sum.h"

#include <cmath>

#include "generators/common/maths.h"
#include "generators/scan/exp_sum.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

constexpr double kLargestFirst = 16000;
// Terms further below the first than this are as good as 0, and further above, too large.
constexpr double kReach = 48;
constexpr double kLargestTotal = 0x1p60;

Rounded plus(const Expr& first, const Rounded& sum, const Expr& x) {
  const Expr reach = constant(x.type(), kReach);
  const Expr near = max(smaller_or(x, first + reach), first - reach);  // NaN becomes too large.
  return add_to_larger(sum.sum, exact_sub(exp_over(near, exponent_of_exp(first)), sum.excess));
}

Expr holds(const Expr& first, const Expr& total) {
  return exact_less(abs(first), constant(total.type(), kLargestFirst)) &&
         exact_less(total, constant(total.type(), kLargestTotal));
}

Fields as_exp_sum(const Expr& first, const Rounded& total) {
  const Expr exponent = exponent_of_exp(first);
  const Scaled scaled = normalised({total.sum, exponent});
  const Expr excess = total.excess * power_of_two(exact_sub(exponent, scaled.exponent));
  // If only the first term counted, the bracket must still close on it.
  const Expr lone = !exact_less(exp_over(first, exponent), exact_sub(total.sum, total.excess));
  const Type type = first.type();
  const Expr runner_up = select(lone, constant(type, -HUGE_VAL), first + constant(type, kReach));
  return ExpSum{scaled.exponent, scaled.significand, excess, first, runner_up}.fields();
}

Expr log_after(const Expr& first, const Fields& earlier, const Expr& sum, const Expr& first_sum) {
  const ExpSum before = ExpSum::from_fields(earlier);
  const Expr exponent = exponent_of_exp(first);
  const Type type = sum.type();
  const Expr common = max(before.exponent, exponent);
  const Expr shrink = power_of_two(exact_sub(before.exponent, common));
  const Expr later = sum * power_of_two(exact_sub(exponent, common)) - before.excess * shrink;
  const Expr estimate = scaled_log({exact_add(exact_mul(before.sum, shrink), later), common});

  // The estimate will not do if what came before is huge or NaN, when these terms change nothing,
  // or if the first term is all that there is so far, when the result must be exactly that.
  const Expr swamped = !exact_less(before.largest, constant(type, kLargestFirst + 8 * kReach));
  const Expr from_nothing = exact_less(before.largest, first - constant(type, 3 * kReach));
  const Expr known_up_to = select(swamped, constant(type, HUGE_VAL), from_nothing, first_sum, 0);
  return select(exact_less(known_up_to, sum), estimate, select(swamped, before.log(), first));
}

}  // namespace

ScanShortcut close_sum() { return {plus, holds, as_exp_sum, log_after}; }

}  // namespace sylvite::generators
