// Vectorisable trigonometry in f32 and f64, for logcumsumexp's complex form. Halide's own is a
// scalar call on the CPU.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

struct Point {
  Halide::Expr x, y;
};

// (cos, sin), for an angle of any size.
Point on_unit_circle(const Halide::Expr& angle);

// In [-pi, pi], and 0 at the origin.
Halide::Expr angle_of(const Point& point);

}  // namespace sylvite::generators
