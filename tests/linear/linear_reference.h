// linear in long double, with the error that it may have.
#pragma once

#include <cstdint>
#include <optional>

#include "harness/tensors/expected.h"

namespace sylvite_test {

struct LinearArguments {
  Tensor input, weight;
  std::optional<Tensor> bias, residual;
  std::int32_t activation = SYLVITE_ACTIVATION_NONE;
  std::optional<std::int32_t> format;  // In which the weight is packed first.
};

// At an infinity, each gives its limit.
Wide activated(std::int32_t activation, Wide x);

// What the int8 format makes of one row. The scale is NaN if the row is not finite.
struct QuantisedRow {
  explicit QuantisedRow(const Values& row);
  float scale;
  Values codes;
};

Expected linear_reference(const LinearArguments& arguments);

}  // namespace sylvite_test
