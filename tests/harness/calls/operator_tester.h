// What the testers of all operators share: the output, and the questions a test can ask. Each
// question calls the operator and its shape function, and holds them to one answer.
#pragma once

#include <gtest/gtest-assertion-result.h>
#include <sylvite/sylvite.h>

#include <functional>
#include <optional>
#include <string>

#include "support/backend.h"
#include "support/call.h"
#include "support/expected.h"
#include "support/outcome.h"
#include "support/tensor.h"

namespace sylvite_test {

class OperatorTester {
 public:
  virtual ~OperatorTester() = default;

  OperatorTester& on(const Context& context);
  OperatorTester& through(Procedure procedure);

  // By default each call gets a fresh, row-major output, as the shape function describes it.
  OperatorTester& out_dtype(Dtype dtype);
  OperatorTester& out_layout(Layout layout, Fence fence = Fence::after);
  OperatorTester& into(const Tensor& out);

  testing::AssertionResult matches_reference();

  // Matches the reference, and holds exactly these values.
  testing::AssertionResult gives(const Values& values);

  // Both the operator and the shape function refuse, naming the operator and each of the words.
  testing::AssertionResult refuses(sylvite_status status, const Words& words);

  // The same for faults in data or outputs, which the shape function does not see.
  testing::AssertionResult refuses_when_run(sylvite_status status, const Words& words);

  // For arguments that may be bad. The operator refuses all that the shape function does, and
  // besides that only what the shape function does not see.
  testing::AssertionResult matches_reference_or_refuses();

  // Calls the operator without looking at its values.
  Outcome run();

  // Of the latest call.
  [[nodiscard]] const Tensor& result() const { return result_; }
  [[nodiscard]] virtual Bytes output_bits() const { return result_.bytes(); }

  [[nodiscard]] Shape inferred_shape() const;
  [[nodiscard]] std::string describe() const;

 protected:
  OperatorTester(std::string name, Context context);

  std::string name_;

 private:
  [[nodiscard]] virtual Dtype operand_dtype() const = 0;
  [[nodiscard]] virtual std::string describe_arguments() const = 0;
  virtual Outcome call_shape_function(sylvite_shape& out) const = 0;
  virtual Outcome call_operator(Call& call, const Tensor& out) const = 0;
  [[nodiscard]] virtual Expected reference(Dtype out) const = 0;
  virtual void check_result(const Expected& expected) const {
    check_matches("out", result_, expected);
  }
  virtual void check_optional_outputs() const {}

  [[nodiscard]] Dtype result_dtype() const;
  [[nodiscard]] Tensor fresh_output() const;
  void check_against_reference();
  void check_refused(const Outcome& outcome, sylvite_status status, Words words) const;
  testing::AssertionResult judge(const std::function<void()>& checks) const;

  Context context_;
  Procedure procedure_;
  std::optional<Dtype> out_dtype_;
  Layout out_layout_ = Layout::row_major;
  Fence out_fence_ = Fence::after;
  std::optional<Tensor> given_out_;
  Tensor result_ = Tensor(f32, {0});
};

// Both do nothing for an absent tensor.
std::string line_for(const std::string& name, const std::optional<Tensor>& tensor);
void append_bytes(const std::optional<Tensor>& tensor, Bytes& bytes);

// Throws Failure unless a shape function reported just this.
void check_reported(const std::string& name, const sylvite_shape& reported, Dtype dtype,
                    const Shape& shape);

}  // namespace sylvite_test
