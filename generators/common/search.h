// A binary search for the CUDA pipelines, in which each thread must find its own bag or place.
#pragma once

#include <Halide.h>

#include <functional>
#include <vector>

#include "generators/common/maths.h"

namespace sylvite::generators {

// By binary search, how many of the positions from 0 up to `size` come before the first at which
// `holds` fails. It takes as many steps as `most`, which is no less than `size`, has bits.
inline Halide::Func count_while(const std::vector<Halide::Var>& at, const Halide::Expr& size,
                                const Halide::Expr& most,
                                const std::function<Halide::Expr(const Halide::Expr&)>& holds) {
  const Halide::Expr bits = 32 - count_leading_zeros(most);
  const Halide::RDom bit(0, bits);
  Halide::Func count("count");
  count(at) = 0;
  const Halide::Expr trial = count(at) | (1 << (bits - 1 - bit));
  const Halide::Expr position = clamp(trial - 1, 0, max(size - 1, 0));
  count(at) = select(trial <= size && holds(position), trial, count(at));
  return count;
}

}  // namespace sylvite::generators
