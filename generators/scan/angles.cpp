#include "generators/scan/angles.h"

#include <cmath>
#include <numbers>
#include <vector>

#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using std::numbers::pi;

// The Taylor series of the cosine (from power 0) or the sine (from power 1), in the square.
std::vector<double> circular_series(int first_power, int terms) {
  std::vector<double> coefficients(terms);
  for (int i = 0; i < terms; ++i) {
    coefficients[i] = (i % 2 == 0 ? 1 : -1) / std::tgamma(first_power + 2 * i + 1);
  }
  return coefficients;
}

std::vector<double> arctangent_series(int terms) {
  std::vector<double> coefficients(terms);
  for (int i = 0; i < terms; ++i) coefficients[i] = (i % 2 == 0 ? 1.0 : -1.0) / (2 * i + 1);
  return coefficients;
}

}  // namespace

Point on_unit_circle(const Expr& angle) {
  const Type type = angle.type();
  // Taking off more quarter turns than this needs hundreds of bits of pi, which libm has.
  const Expr wide = cast<double>(angle);
  Expr rest = only_if(exact_less(Expr(0x1p26), abs(wide)), atan2(sin(wide), cos(wide)), wide);
  const Expr quarters = round(rest * Expr(2 / pi));
  // pi / 2, in parts of which the first two have exact products with `quarters`.
  for (const double part : {0x1.921fb5p0, 0x1.110b46p-26, 0x1.1a62633145c07p-54}) {
    rest = exact_sub(rest, exact_mul(quarters, Expr(part)));
  }

  const Expr r = cast(type, rest);
  const int terms = type.bits() == 32 ? 5 : 9;
  const Expr cosine = polynomial(r * r, circular_series(0, terms));
  const Expr sine = polynomial(r * r, circular_series(1, terms)) * r;
  const Expr quadrant = cast<int32_t>(quarters);
  const Expr x = select((quadrant & 1) == 0, cosine, -sine);
  const Expr y = select((quadrant & 1) == 0, sine, cosine);
  return {select((quadrant & 2) == 0, x, -x), select((quadrant & 2) == 0, y, -y)};
}

Expr angle_of(const Point& point) {
  const Type type = point.x.type();
  const Expr zero = constant(type, 0);
  const Expr steep = exact_less(abs(point.x), abs(point.y));
  const Expr shorter = select(steep, abs(point.x), abs(point.y));
  const Expr longer = select(steep, abs(point.y), abs(point.x));

  // Measured from the nearer of an axis and a diagonal, the tangent is at most tan(pi / 8).
  const Expr diagonal = exact_less(longer * constant(type, std::numbers::sqrt2 - 1), shorter);
  const Expr across = select(diagonal, longer + shorter, exact_less(zero, longer), longer, 1);
  const Expr t = select(diagonal, exact_sub(shorter, longer), shorter) / across;
  Expr angle = exact_add(polynomial(t * t, arctangent_series(type.bits() == 32 ? 8 : 19)) * t,
                         select(diagonal, constant(type, pi / 4), zero));

  angle = select(steep, exact_sub(constant(type, pi / 2), angle), angle);
  angle = select(exact_less(point.x, zero), exact_sub(constant(type, pi), angle), angle);
  // The f32 nearest to pi is above it.
  if (type.bits() == 32) angle = smaller_or(std::nextafter(static_cast<float>(pi), 0.0F), angle);
  return select(exact_less(point.y, zero), -angle, angle);
}

}  // namespace sylvite::generators
