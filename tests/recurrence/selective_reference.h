// selective_scan and its gradients by their formulas, with every state kept.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "recurrence/inexact.h"

namespace sylvite_test {

struct SelectiveArguments {
  enum Input : std::uint8_t { kU, kDelta, kA, kB, kC, kSkip, kZ, kBias, kInitial, kInputs };

  std::array<std::optional<Tensor>, kInputs> inputs;
  bool softplus = false;
  std::optional<Tensor> grad_out, grad_last_state;  // For the gradients.

  [[nodiscard]] const Tensor& operator[](int input) const { return inputs.at(input).value(); }
  [[nodiscard]] Shape state_shape() const {
    return {(*this)[kU].shape()[0], (*this)[kU].shape()[1], (*this)[kA].shape()[1]};
  }
};

// Each is row-major.
struct SelectiveResults {
  std::vector<Inexact> out, last_state;
  std::array<std::vector<Inexact>, SelectiveArguments::kInputs> gradients;
};

SelectiveResults selective_reference(const SelectiveArguments& arguments);

}  // namespace sylvite_test
