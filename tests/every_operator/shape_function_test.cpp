// What every shape function does with symbols and bad arguments. The testers cover plain numbers.
#include <gtest/gtest.h>

#include <algorithm>
#include <list>

#include "harness/calls/changed_views.h"

namespace sylvite_test {
namespace {

std::int64_t symbol_for(std::int64_t size) { return -2 - size; }
std::int64_t unknown(std::int64_t /*size*/) { return SYLVITE_UNKNOWN_SIZE; }

TEST(SymbolicShape, EverySizeIsNamedRightlyOrLeftUnknown) {
  for (const AnyCall& example : every_small_example()) {
    SCOPED_TRACE(example->describe());
    const Shape numbers = example->inferred_shape();
    for (const auto hide : {symbol_for, unknown}) {
      Call call = Call::of_shapes();
      const Functions functions = example->prepare(call);
      std::list<Shape> hidden;
      for (Argument& argument : call.arguments()) {
        for (std::int64_t& size : hidden.emplace_back(argument.tensor.shape())) size = hide(size);
        argument.view.shape = hidden.back().data();
      }
      sylvite_shape shape = {};
      ASSERT_TRUE(succeeded(functions.infer(&shape)));
      EXPECT_TRUE(same(shape.dtype, example->result_dtype()));
      ASSERT_EQ(shape.ndim, std::ssize(numbers));
      for (std::size_t dim = 0; dim < numbers.size(); ++dim) {
        const std::int64_t size = shape.sizes[dim];
        EXPECT_TRUE(size == numbers[dim] || size == hide(numbers[dim]) ||
                    size == SYLVITE_UNKNOWN_SIZE)
            << size << " in dimension " << dim;
      }
    }
  }
}

TEST(ShapeFunction, RefusesANullResult) {
  for (const AnyCall& example : every_small_example()) {
    Call call = Call::of_shapes();
    const Functions functions = example->prepare(call);
    const auto result = std::ranges::find(call.arguments(), true, &Argument::is_result);
    if (result->traits.optional) continue;
    EXPECT_TRUE(failed(functions.infer(nullptr), SYLVITE_INVALID_ARGUMENT,
                       {example->name() + ":", "null"}));
  }
}

TEST(ShapeFunction, RefusesEachInputPastALimit) {
  const std::vector<std::pair<Shape, const char*>> limits = {
      {Shape(SYLVITE_MAX_RANK + 1, 1), "16"},
      {{std::int64_t{1} << 31}, "2147483647"},
      {Shape(4, 1 << 16), "2^56"}};
  for (const AnyCall& example : every_small_example()) {
    Call call = Call::of_shapes();
    const Functions functions = example->prepare(call);
    for (Argument& argument : call.arguments()) {
      if (argument.role == Role::output) continue;
      const sylvite_tensor valid = argument.view;
      for (const auto& [sizes, limit] : limits) {
        argument.view.ndim = static_cast<std::int32_t>(sizes.size());
        argument.view.shape = sizes.data();
        sylvite_shape shape;
        EXPECT_TRUE(failed(functions.infer(&shape), SYLVITE_UNSUPPORTED, {argument.name, limit}))
            << example->describe();
      }
      argument.view = valid;
    }
  }
}

}  // namespace
}  // namespace sylvite_test
