// Several values that an algorithm passes from stage to stage together. Unlike a Tuple, it may be
// built up, and hold undefined ones.
#pragma once

#include <Halide.h>

#include <vector>

namespace sylvite::generators {

using Fields = std::vector<Halide::Expr>;

inline Fields fields_at(const Halide::FuncRef& at) {
  return at.size() == 1 ? Fields{at} : Halide::Tuple(at).as_vector();
}

}  // namespace sylvite::generators
