// A tester is one call of one operator. Its subclass names the arguments and gives the reference.
// This class holds the output, and the questions that a test can ask. Each question calls the
// operator and its shape function, and holds them to one answer.
#pragma once

#include <gtest/gtest-assertion-result.h>
#include <sylvite/sylvite.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/backend.h"
#include "harness/calls/call.h"
#include "harness/outcome.h"
#include "harness/tensors/expected.h"
#include "harness/tensors/tensor.h"

namespace sylvite_test {

// An operator and its shape function, with all their other arguments filled in.
struct Functions {
  Invoke run;
  std::function<sylvite_status(sylvite_shape* result)> infer;
};

class OperatorTester {
 public:
  OperatorTester(const OperatorTester& other);
  OperatorTester& operator=(const OperatorTester& other);
  virtual ~OperatorTester();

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

  // Gives `call` the arguments, for a suite that changes them and then makes the call itself.
  Functions prepare(Call& call);

  // Of the latest call.
  [[nodiscard]] const Tensor& result() const { return result_; }
  [[nodiscard]] Bytes output_bits() const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::vector<Argument> tensors() const;  // Without views.
  [[nodiscard]] Shape inferred_shape() const;
  [[nodiscard]] Dtype result_dtype() const;
  [[nodiscard]] std::string describe() const;

 protected:
  // `name` is the C function's, without "sylvite_".
  explicit OperatorTester(std::string name, Context context = {});

  [[nodiscard]] const Context& context() const { return context_; }

  std::string name_;

 private:
  // A subclass must say how to call the operator, which type its shape function reports, and what
  // the result should be when the output has the type `out`.
  virtual Functions bind(Call& call, const Tensor& out) const = 0;
  [[nodiscard]] virtual Dtype inferred_dtype() const = 0;
  [[nodiscard]] virtual Expected reference(Dtype out) const = 0;

  [[nodiscard]] virtual std::string describe_options() const { return ""; }
  virtual void before_call(const Tensor& /*out*/) const {}
  virtual void after_success(const Tensor& /*out*/) const {}
  virtual void check_result(const Expected& expected) const;
  virtual void check_optional_outputs() const {}

  Outcome call_shape_function(sylvite_shape& out) const;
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

// Throws Failure unless a shape function reported just this.
void check_reported(const std::string& name, const sylvite_shape& reported, Dtype dtype,
                    const Shape& shape);

}  // namespace sylvite_test
