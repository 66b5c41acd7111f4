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

// Masks make -inf common, so it must not take a warp off the shortcut.
Expr is_masked(const Expr& x) {
  const Type bits = UInt(x.type().bits());
  return reinterpret(bits, x) == reinterpret(bits, constant(x.type(), -HUGE_VAL));
}

Rounded plus(const Expr& first, const Rounded& sum, const Expr& x) {
  const Expr reach = constant(x.type(), kReach);
  const Expr near = max(smaller_or(x, first + reach), first - reach);  // NaN becomes too large.
  // So does 0, since the terms beside it may have to be summed apart.
  const Expr is_zero = reinterpret(UInt(x.type().bits()), x) << 1 == 0;
  const Expr term = exp_over(select(is_zero, first + reach, near), exponent_of_exp(first));
  return add_to_larger(sum.sum, exact_sub(select(is_masked(x), 0, term), sum.excess));
}

Expr holds(const Expr& first, const Expr& total) {
  return exact_less(abs(first), constant(total.type(), kLargestFirst)) &&
         exact_less(total, constant(total.type(), kLargestTotal));
}

Fields as_exp_sum(const Expr& first, const Rounded& total) {
  const Expr exponent = exponent_of_exp(first);
  // If only the first term counted, the bracket must still close on it.
  const Expr lone = !exact_less(exp_over(first, exponent), exact_sub(total.sum, total.excess));
  const Type type = first.type();
  const Expr runner_up = select(lone, constant(type, -HUGE_VAL), first + constant(type, kReach));
  return ExpSum::of_total(total, exponent, first, runner_up).fields();
}

Expr log_after(const Expr& first, const Fields& earlier, const Expr& sum) {
  const ExpSum before = ExpSum::from_fields(earlier);
  const Expr exponent = exponent_of_exp(first);
  const Type type = sum.type();
  const Expr common = max(before.exponent, exponent);
  const Expr shrink = power_of_two(exact_sub(before.exponent, common));
  const Expr later = sum * power_of_two(exact_sub(exponent, common)) - before.excess * shrink;
  const Expr small_scale = power_of_two(min(exponent, 0) + ExpSum::kSmallScale);
  const Expr estimate = ExpSum{.exponent = common,
                               .sum = exact_add(exact_mul(before.sum, shrink), later),
                               .largest = before.largest,
                               .small = {.sum = sum * small_scale + before.small.sum}}
                            .estimate();

  // The estimate will not do if what came before is huge or NaN, or all these terms are masked,
  // when they change nothing. Nor if the first is all there is, when the result must be just that.
  const Expr swamped = !exact_less(before.largest, constant(type, kLargestFirst + 8 * kReach));
  const Expr from_nothing = exact_less(before.largest, first - constant(type, 3 * kReach));
  const Expr known_up_to =
      select(swamped, constant(type, HUGE_VAL), from_nothing, exp_over(first, exponent), 0);
  const Expr unchanged = !exact_less(select(swamped, constant(type, HUGE_VAL), 0), sum);
  return select(exact_less(known_up_to, sum), estimate, select(unchanged, before.log(), first));
}

}  // namespace

ScanShortcut close_sum() { return {is_masked, plus, holds, as_exp_sum, log_after}; }

}  // namespace sylvite::generators
