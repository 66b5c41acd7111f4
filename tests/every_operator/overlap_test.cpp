// Which outputs may share an array with other tensors, and which are refused.
#include <algorithm>

#include "harness/calls/changed_views.h"
#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

bool reads(const OperatorTester& call, const Tensor& tensor) {
  for (const Argument& argument : call.tensors()) {
    const bool is_read = argument.role == Role::input && !argument.traits.unread;
    if (is_read && &argument.tensor.storage() == &tensor.storage()) return true;
  }
  return false;
}

Argument result_of(OperatorTester& tester) {
  Call call;
  tester.prepare(call);
  return *std::ranges::find(call.arguments(), true, &Argument::is_result);
}

class Overlap : public BackendTest {
 protected:
  static constexpr std::int64_t kSize = 19;

  // Visits each example with a square result, once with `input` as each of its square inputs.
  void for_each_call(const Tensor& input, const Tensor& out,
                     const std::function<void(OperatorTester&, const Argument& result)>& visit) {
    int squares = 0, chosen = 0, visited = 0;
    const auto allocate = [&](Dtype dtype, const Shape& shape) {
      const bool fits = dtype == input.dtype() && shape == input.shape();
      return fits && squares++ == chosen ? input : Tensor(dtype, shape);
    };
    const Example example = {.random = random_,
                             .batch = kSize,
                             .width = kSize,
                             .depth = kSize,
                             .index_dtype = i32,
                             .allocate = allocate};
    for (const Descriptor& op : every_operator()) {
      chosen = 0;
      do {
        squares = 0;
        for (const AnyCall& call : op.examples(example)) {
          if (call->result_dtype() != out.dtype() || call->inferred_shape() != out.shape())
            continue;
          if (!reads(*call, input)) continue;
          visit(call->on(context_).into(out), result_of(*call));
          ++visited;
        }
      } while (++chosen < squares);
    }
    EXPECT_GT(visited, 0);
  }

  void expect_accepted(const Tensor& input, const Tensor& out) {
    for_each_call(input, out, [](OperatorTester& call, const Argument& /*result*/) {
      EXPECT_TRUE(call.matches_reference());
    });
  }

  void expect_refused(const Tensor& input, const Tensor& out) {
    for_each_call(input, out, [](OperatorTester& call, const Argument& result) {
      EXPECT_TRUE(call.refuses_when_run(SYLVITE_INVALID_ARGUMENT, {result.name, "overlaps"}));
    });
  }

  // Expects a refusal when the tensor at `position`, if it is written, starts where `other` does.
  void expect_refused_on_top_of(OperatorTester& example, std::size_t position, std::size_t other) {
    Call call(context_);
    const Functions functions = example.prepare(call);
    Argument& written = call.argument(position);
    const Argument& covered = call.argument(other);
    if (written.role == Role::input || covered.traits.unread || covered.tensor.size() == 0) return;
    written.view.data = covered.view.data;
    written.view.byte_offset = covered.view.byte_offset;
    const Outcome outcome = functions.run(context_.get());
    // Nothing was uploaded, so a device may yet complain of what it reads.
    std::ignore = sylvite_context_synchronize(context_.get());
    if (written.traits.may_be_an_input && outcome.status == SYLVITE_OK) return;
    EXPECT_TRUE(failed(outcome, SYLVITE_INVALID_ARGUMENT, {written.name, "overlaps", covered.name}))
        << written.name << " on " << covered.name << " in " << example.describe();
  }

  Tensor square(std::int64_t row, std::int64_t column) {
    return array_.slice(0, row, row + kSize).slice(1, column, column + kSize);
  }

  const Tensor array_ = random_.reals({f32, {2 * kSize, 2 * kSize}});
};
SYLVITE_ON_BACKENDS(Overlap, kMatmulBackends);

TEST_P(Overlap, NeighbouringColumnBlocksWork) {
  expect_accepted(square(0, 0), square(0, kSize));
  expect_accepted(square(0, kSize), square(0, 0));
  expect_accepted(square(3, kSize), square(5, 0));
}

TEST_P(Overlap, NeighbouringRowBlocksWork) {
  expect_accepted(square(0, 0), square(kSize, 0));
  expect_accepted(square(kSize, 2), square(0, 1));
}

TEST_P(Overlap, OutputThatSharesOneElementWithAnInputIsRefused) {
  expect_refused(square(0, 0), square(kSize - 1, kSize - 1));
  expect_refused(square(0, kSize - 1), square(kSize - 1, 0));
}

TEST_P(Overlap, OutputThatIsAnInputShiftedIsRefused) {
  expect_refused(square(0, 0), square(0, 1));
  expect_refused(square(1, 0), square(0, 0));
}

TEST_P(Overlap, OutputThatIsAnInputTransposedOrMirroredIsRefused) {
  expect_refused(square(0, 0), square(0, 0).as_strided({kSize, kSize}, {1, 2 * kSize}));
  expect_refused(square(0, 0), square(kSize, 0).as_strided({kSize, kSize}, {-2 * kSize, 1}));
}

TEST_P(Overlap, OutputThatOverlapsItselfIsRefused) {
  for (const Strides& strides : {Strides{0, 1}, {kSize, 0}, {1, 1}, {kSize - 1, 1}, {-2, 3}}) {
    expect_refused(square(0, 0), Tensor::strided(f32, {kSize, kSize}, strides));
  }
}

TEST_P(Overlap, OnlyAnOperatorThatSaysSoWorksInPlace) {
  for_each_call(square(0, 0), square(0, 0), [](OperatorTester& call, const Argument& result) {
    EXPECT_TRUE(result.traits.may_be_an_input
                    ? call.matches_reference()
                    : call.refuses_when_run(SYLVITE_INVALID_ARGUMENT, {result.name, "overlaps"}));
  });
}

TEST_P(Overlap, OutputOnTopOfAnyOtherTensorIsRefused) {
  for (const AnyCall& example : every_small_example()) {
    const std::size_t count = example->tensors().size();
    for (std::size_t position = 0; position < count; ++position) {
      for (std::size_t other = 0; other < count; ++other) {
        if (other != position) expect_refused_on_top_of(*example, position, other);
      }
    }
  }
}

TEST_P(Overlap, AnyOutputThatRepeatsAnElementIsRefused) {
  const Strides zeros(SYLVITE_MAX_RANK, 0);
  for (const AnyCall& example : every_small_example()) {
    for (std::size_t position = 0; position < example->tensors().size(); ++position) {
      Call call(context_);
      const Functions functions = example->prepare(call);
      Argument& written = call.argument(position);
      if (written.role == Role::input || written.tensor.size() < 2) continue;
      written.view.strides = zeros.data();
      EXPECT_TRUE(failed(call.run(functions.run), SYLVITE_INVALID_ARGUMENT,
                         {written.name, "overlaps itself"}))
          << example->describe();
    }
  }
}

}  // namespace
}  // namespace sylvite_test
