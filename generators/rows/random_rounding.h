// Stochastic rounding. A step that is small beside a 16-bit weight would always be rounded away, so
// a weight goes to one of its two neighbours, with the chances that make it right on average.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

// 32 bits that look random, and depend on nothing but the arguments. `key` is a uint64.
Halide::Expr noise_at(const Halide::Expr& key, const Halide::Expr& row, const Halide::Expr& column);

// As round_to(), which it is for the wider types.
Halide::Expr round_at_random(Halide::Type stored, const Halide::Expr& value,
                             const Halide::Expr& noise);

}  // namespace sylvite::generators
