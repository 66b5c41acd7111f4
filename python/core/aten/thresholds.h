// Which products are worth taking from PyTorch. sylvite/torch/_aten/thresholds.py has the numbers.
#pragma once

#include <sylvite/sylvite.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "python/core/torch_calls.h"

namespace sylvite::python {

// For one type, the fewest multiplications that Sylvite takes a call for: in all of it and, unless
// its matrices are thin, also either in each of them or in all of a batch.
using Threshold = std::array<double, 3>;
using Thresholds = std::array<Threshold, 4>;  // For f16, bf16, f32 and f64.

// What else a call does. PyTorch's copy of a broadcast operand is worth avoiding at any shape, and
// beside a short sum or a few columns our pass that adds is not.
enum class Besides : std::uint8_t { nothing, broadcasts, adds };

// It reads only types, devices and sizes. The ranks are at least 1.
inline bool pays(const Thresholds& thresholds, const sylvite_tensor& a, const sylvite_tensor& b,
                 Besides besides = Besides::nothing) {
  constexpr double kThin = 16;
  const auto [code, bits, lanes] = a.dtype;
  const bool is_float = code == SYLVITE_BFLOAT || (code == SYLVITE_FLOAT && bits >= 16);
  if (!is_float || !same_device(a, b)) return false;
  const auto [in_call, in_matrix, in_batch] = thresholds.at(code == SYLVITE_BFLOAT ? 1
                                                            : bits == 16           ? 0
                                                                                   : 1 + bits / 32);
  const auto rows = static_cast<double>(a.ndim > 1 ? a.shape[a.ndim - 2] : 1);
  const auto columns = static_cast<double>(b.ndim > 1 ? b.shape[b.ndim - 1] : 1);
  const auto depth = static_cast<double>(a.shape[a.ndim - 1]);
  const double in_all = std::max(elements_of(a) * columns, elements_of(b) * rows);
  if (in_all < in_call) return false;
  if (in_matrix == 0 || besides == Besides::broadcasts || rows <= kThin) return true;
  if (std::min(depth, columns) <= kThin) return besides != Besides::adds;
  const double in_each = rows * depth * columns;
  return in_each >= in_matrix || (in_all > in_each && in_all >= in_batch);
}

}  // namespace sylvite::python
