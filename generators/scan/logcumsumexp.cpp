// The arithmetic of the forms in protocol/logcumsumexp.h, and the generators that are made of them.
#include "protocol/logcumsumexp.h"

#include <cmath>
#include <map>
#include <string>

#include "generators/common/maths.h"
#include "generators/scan/angles.h"
#include "generators/scan/close_sum.h"
#include "generators/scan/exp_sum.h"
#include "generators/scan/scan_generator.h"
#include "generators/scan/shifted_sum.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

ScanForm real_form(Type type) {
  return {.description = &protocol::kRealScan,
          .type = type,
          .term = [](const Fields& x) { return ExpSum::of(x[0]).fields(); },
          .plus =
              [](const Fields& sum, const Fields& later) {
                return ExpSum::from_fields(sum).plus(ExpSum::from_fields(later)).fields();
              },
          .value = [](const Fields& sum,
                      const Fields&) { return Fields{ExpSum::from_fields(sum).log()}; },
          .shortcut = close_sum()};
}

Fields add_shifted(const Fields& sum, const Fields& later) {
  return ShiftedSum::from_fields(sum).plus(ShiftedSum::from_fields(later)).fields();
}

Fields complex_exp(const Fields& x) {
  const ShiftedSum size = ShiftedSum::exp_of(x[0]);
  const Expr radius = size.parts[0].sum;
  // Infinite terms have no phase, so they cannot cancel.
  const Point unit = on_unit_circle(select(is_inf(x[0]), 0, x[1]));
  return ShiftedSum{size.shift, {{.sum = radius * unit.x}, {.sum = radius * unit.y}}}.fields();
}

Fields complex_log(const Fields& fields, const Fields& /*element*/) {
  const ShiftedSum sum = ShiftedSum::from_fields(fields);
  const Type type = sum.shift.type();
  const Point point{sum.parts[0].sum, sum.parts[1].sum};
  const Expr square = point.x * point.x + point.y * point.y;
  const Expr zero = constant(type, 0);
  const Expr real = select(exact_less(zero, square), scaled_log({sqrt(square), zero}, sum.shift),
                           constant(type, -HUGE_VAL));
  return {select(is_nan(square), square, real), select(is_nan(square), square, angle_of(point))};
}

ScanForm complex_form(Type type) {
  return {.description = &protocol::kComplexScan,
          .type = type,
          .term = complex_exp,
          .plus = add_shifted,
          .value = complex_log};
}

// dx[j] = exp(x[j]) * sum(g[i] / s[i] * exp(-m[i]) for i >= j). This gives that sum's terms...
ScanForm shares_form(Type type) {
  const auto share = [type](const Fields& fields, const Fields& element) {
    const ShiftedSum sum = ShiftedSum::from_fields(fields);
    const Expr s = sum.parts[0].sum;
    // Any term but that of -inf is at least exp(-8) times its shift's.
    const Expr is_empty = exact_less(s, constant(type, 0x1p-20));
    return Fields{-sum.shift, select(is_empty, 0, element[1] / s)};
  };
  return {.description = &protocol::kSharesScan,
          .type = type,
          .term = [](const Fields& x) { return ShiftedSum::exp_of(x[0]).fields(); },
          .plus = add_shifted,
          .value = share};
}

// ...and this adds them up.
ScanForm gradient_form(Type type) {
  const auto gradient = [type](const Fields& fields, const Fields& element) {
    const ShiftedSum sum = ShiftedSum::from_fields(fields);
    const Expr& x = element[2];
    const Expr total = sum.parts[0].sum;
    // These two are 0 even where the other factor is NaN.
    const Expr x_adds_nothing = exact_less(x, constant(type, 0)) && is_inf(x);
    const Expr no_terms = reinterpret(UInt(type.bits()), abs(total)) == 0;
    return Fields{select(x_adds_nothing || no_terms, 0,
                         exact_mul(total, flushed_exp(exact_add(x, sum.shift))))};
  };
  return {
      .description = &protocol::kGradientScan,
      .type = type,
      .term =
          [](const Fields& share) { return ShiftedSum{share[0], {{.sum = share[1]}}}.fields(); },
      .plus = add_shifted,
      .value = gradient};
}

ScanForm form_named(const std::string& name, Type type) {
  static const std::map<std::string, ScanForm (*)(Type)> forms = {{"real", real_form},
                                                                  {"complex", complex_form},
                                                                  {"shares", shares_form},
                                                                  {"gradient", gradient_form}};
  return forms.at(name)(type);
}

}  // namespace
}  // namespace sylvite::generators

SYLVITE_REGISTER_SCAN(sylvite::generators::form_named, )
