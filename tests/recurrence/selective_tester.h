// One call of selective_scan, or of its gradient.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "harness/calls/operator_tester.h"
#include "harness/tensors/random.h"
#include "recurrence/selective_reference.h"

namespace sylvite_test {

struct SelectiveSizes {
  std::int64_t batch, channels, length, states;
  std::int64_t groups = 0;  // For 0, B and C have no such dimension.
};

// Every input, with values like a model's. `allocate` is also told whether the input may be f32.
SelectiveArguments selective_arguments(
    Random& random, const SelectiveSizes& sizes,
    const std::function<Tensor(const Shape& shape, bool may_be_wide)>& allocate);
SelectiveArguments selective_arguments(Random& random, const SelectiveSizes& sizes,
                                       Dtype dtype = f32, Layout layout = Layout::row_major);

class SelectiveTester : public OperatorTester {
 public:
  SelectiveTester(const Context& context, SelectiveArguments arguments,
                  std::optional<Tensor> last_state = {});

 private:
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Dtype inferred_dtype() const override { return arguments_[0].dtype(); }
  [[nodiscard]] Expected reference(Dtype out) const override;
  [[nodiscard]] std::string describe_options() const override;
  void check_optional_outputs() const override;

  SelectiveArguments arguments_;
  std::optional<Tensor> last_state_;
  mutable SelectiveResults expected_;
};

class SelectiveGradientTester : public OperatorTester {
 public:
  // The result is the gradient of the input with that number.
  SelectiveGradientTester(const Context& context, SelectiveArguments arguments, int result);

  // Asks for another gradient in the same call, and checks it too.
  SelectiveGradientTester& beside(int other, const Tensor& gradient);
  // The same for all of the first so many inputs that the call has.
  SelectiveGradientTester& beside_all(int count = SelectiveArguments::kInputs);

 private:
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Dtype inferred_dtype() const override { return arguments_[result_].dtype(); }
  [[nodiscard]] Expected reference(Dtype out) const override;
  [[nodiscard]] std::string describe_options() const override;
  void check_optional_outputs() const override;

  SelectiveArguments arguments_;
  int result_;
  std::array<std::optional<Tensor>, SelectiveArguments::kInputs> others_;
  mutable SelectiveResults expected_;
};

}  // namespace sylvite_test
