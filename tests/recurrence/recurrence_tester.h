// One call of linear_recurrence, or of its gradient.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "harness/calls/operator_tester.h"

namespace sylvite_test {

struct RecurrenceOptions {
  std::int64_t dim = 0;
  std::optional<Tensor> initial;
  bool reverse = false;
};

class RecurrenceTester : public OperatorTester {
 public:
  RecurrenceTester(const Context& context, Tensor a, Tensor b, RecurrenceOptions options = {});

 private:
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Dtype inferred_dtype() const override { return b_.dtype(); }
  [[nodiscard]] Expected reference(Dtype out) const override;
  [[nodiscard]] std::string describe_options() const override;

  Tensor a_, b_;
  RecurrenceOptions options_;
};

class RecurrenceGradientTester : public OperatorTester {
 public:
  enum Of : std::uint8_t { kA, kB, kInitial };

  // The gradients are linear in h, so it need not be the forward pass's.
  RecurrenceGradientTester(const Context& context, Of result, Tensor grad_out, Tensor a, Tensor h,
                           RecurrenceOptions options = {});

  // Asks for another gradient in the same call, and checks it too.
  RecurrenceGradientTester& beside(Of other, const Tensor& gradient);

 private:
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Dtype inferred_dtype() const override;
  [[nodiscard]] Expected reference(Dtype out) const override { return reference_of(result_, out); }
  [[nodiscard]] Expected reference_of(Of which, Dtype out) const;
  [[nodiscard]] std::string describe_options() const override;
  void check_optional_outputs() const override;

  Of result_;
  Tensor grad_out_, a_, h_;
  RecurrenceOptions options_;
  std::array<std::optional<Tensor>, 3> others_;
};

}  // namespace sylvite_test
