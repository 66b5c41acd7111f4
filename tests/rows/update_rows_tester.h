// One call of update_rows, as its tests and its descriptor make it, and its reference.
#pragma once

#include <array>
#include <optional>

#include "harness/calls/operator_tester.h"
#include "harness/tensors/random.h"

namespace sylvite_test {

inline constexpr std::array<std::int32_t, 4> kUpdateRules = {
    SYLVITE_UPDATE_SGD, SYLVITE_UPDATE_ADAGRAD, SYLVITE_UPDATE_ROWWISE_ADAGRAD,
    SYLVITE_UPDATE_ADAM};

struct OptimiserState {
  std::optional<Tensor> squares, momentum;
};

// The state that a rule needs, with random values.
OptimiserState state_for(std::int32_t rule, const Tensor& weight, Random& random,
                         const std::function<Tensor(Dtype, const Shape&)>& allocate = {});

// Fills `indices` with different rows, in a random order. There must be enough.
Tensor distinct_rows(Tensor indices, std::int64_t rows, Random& random);

// The output is `weight` itself. It and the state get their first values back before each call.
class UpdateTester : public OperatorTester {
 public:
  UpdateTester(const Context& context, const Tensor& weight, const std::optional<Tensor>& indices,
               const Tensor& values, double rate, const sylvite_update_rows_options& options = {},
               const OptimiserState& state = {});

 private:
  struct Results {
    Expected weight, squares, momentum;
  };

  [[nodiscard]] Dtype inferred_dtype() const override { return weight_.dtype(); }
  [[nodiscard]] std::string describe_options() const override;
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype /*out*/) const override { return results().weight; }
  void before_call(const Tensor& out) const override;
  void check_optional_outputs() const override;
  [[nodiscard]] Results results() const;

  Tensor weight_;  // A copy, which no call changes. So are those of first_state_.
  std::optional<Tensor> indices_;
  Tensor values_;
  double rate_;
  sylvite_update_rows_options options_;
  OptimiserState state_, first_state_;
};

}  // namespace sylvite_test
