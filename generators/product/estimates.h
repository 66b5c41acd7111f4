// An autoscheduler's kernel is made for one call, whose sizes a tuning result gives.
#pragma once

#include <Halide.h>

#include <array>

namespace sylvite::generators {

// The sizes are n, m, k, batch and outer, and then 1 if b is contiguous along k.
void estimate_product(const std::array<int, 6>& sizes, auto& a, auto& b, auto&... results) {
  const auto [n, m, k, batch, outer, b_is_transposed] = sizes;
  a.set_estimates({{0, k}, {0, m}, {0, batch}, {0, outer}});
  b.set_estimates({{0, n}, {0, k}, {0, batch}, {0, outer}});
  (results.set_estimates({{0, n}, {0, m}, {0, batch}, {0, outer}}), ...);
  if (b_is_transposed != 0) b.dim(0).set_stride(Halide::Expr()).dim(1).set_stride(1);
}

}  // namespace sylvite::generators
