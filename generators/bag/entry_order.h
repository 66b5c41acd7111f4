// A key is an int64 with an entry's row above its position, so keys are distinct, and sorting them
// brings each row's entries together in their own order. A fault's row is negative, and that of an
// entry to leave out is INT32_MAX.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

inline Halide::Expr row_of(const Halide::Expr& key) { return Halide::cast<int32_t>(key >> 32); }
inline Halide::Expr entry_of(const Halide::Expr& key) { return Halide::cast<int32_t>(key); }
inline Halide::Expr is_row(const Halide::Expr& row) {
  return row >= 0 && row != Halide::Int(32).max();
}

// Whether keys(k) is the first of its row.
inline Halide::Expr starts_row(const Halide::Func& keys, const Halide::Expr& k) {
  return k == 0 || row_of(keys(k)) != row_of(keys(max(k - 1, 0)));
}

}  // namespace sylvite::generators
