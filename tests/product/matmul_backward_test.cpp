// A product is linear in each operand, so on small integers its finite differences are exact.
#include <numeric>

#include "harness/fixture.h"
#include "harness/tensors/shape_only.h"
#include "product/matmul_tester.h"

namespace sylvite_test {
namespace {

// The sum of grad_out times the product, from the forward reference.
double loss(const Tensor& grad_out, const MatmulArguments& arguments) {
  const Values weights = grad_out.values();
  const Expected product = matmul_reference(arguments, f64);
  double sum = 0;
  for (std::size_t i = 0; i < weights.size(); ++i)
    sum += weights[i] * static_cast<double>(product.elements[i].value);
  return sum;
}

// How the loss changes when an operand grows by `step`.
double difference(const Tensor& grad_out, MatmulArguments arguments,
                  Tensor MatmulArguments::* operand, const Tensor& step) {
  arguments.*operand = step;
  return loss(grad_out, arguments);
}

Values finite_differences(const Tensor& grad_out, const MatmulArguments& arguments,
                          Tensor MatmulArguments::* operand, Dtype dtype) {
  Tensor step(f64, (arguments.*operand).shape());
  Values gradient(step.size());
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    Values unit(gradient.size());
    unit[i] = 1;
    gradient[i] = round_to(dtype, difference(grad_out, arguments, operand, step.assign(unit)));
  }
  return gradient;
}

class MatmulBackward : public BackendTest {
 protected:
  Outcome run(const Tensor& grad_out, const MatmulArguments& arguments,
              const std::optional<Tensor>& grad_a, const std::optional<Tensor>& grad_b) {
    const sylvite_matmul_options options = {sizeof options, arguments.transpose_a,
                                            arguments.transpose_b};
    Call call(context_);
    const std::array views = {call.input("grad_out", grad_out), call.input("a", arguments.a),
                              call.input("b", arguments.b), call.output("grad_a", grad_a),
                              call.output("grad_b", grad_b)};
    return call.run([&](sylvite_context* context) {
      return sylvite_matmul_backward(context, views[0], views[1], views[2], views[3], views[4],
                                     &options);
    });
  }

  Tensor any_input(Dtype dtype, const Shape& shape) {
    return random_.small_integers(random_.input(dtype, shape));
  }

  static Shape product_shape(const MatmulArguments& arguments) {
    return matmul_reference(arguments, f64).shape;
  }

  // Some of the batch's last dimensions, each at its size or 1, and then a matrix; or a vector.
  Shape operand_shape(const Shape& batch, std::int64_t kept, std::int64_t depth,
                      bool depth_is_last) {
    if (random_.chance(0.15)) return {depth};
    Shape shape(batch.begin() + random_.integer(0, std::ssize(batch)), batch.end());
    for (std::int64_t& size : shape) size = random_.chance(0.4) ? 1 : size;
    shape.push_back(depth_is_last ? kept : depth);
    shape.push_back(depth_is_last ? depth : kept);
    return shape;
  }
};
SYLVITE_ON_BACKENDS(MatmulBackward, kMatmulBackends);

TEST_P(MatmulBackward, MatchesFiniteDifferencesOnAnyShapesAndStrides) {
  expect_for_seeds(400, [&]() -> testing::AssertionResult {
    const Dtype dtype = random_.pick(kFloatTypes);
    const Dtype result = random_.chance(0.3) ? accumulator_of(dtype) : dtype;
    const auto size = [&] { return random_.chance(0.04) ? 0 : random_.integer(1, 3); };
    const Shape batch = {size(), size(), size()};
    const std::int64_t depth = size();
    const bool transpose_a = random_.chance(0.5);
    const bool transpose_b = random_.chance(0.5);
    const MatmulArguments arguments{
        any_input(dtype, operand_shape(batch, size(), depth, !transpose_a)),
        any_input(dtype, operand_shape(batch, size(), depth, transpose_b)), transpose_a,
        transpose_b};
    const Tensor grad_out = any_input(dtype, product_shape(arguments));
    const Tensor grad_a = random_.output(result, arguments.a.shape());
    const Tensor grad_b = random_.output(result, arguments.b.shape());

    const Outcome outcome = run(grad_out, arguments, grad_a, grad_b);
    if (succeeded(outcome) &&
        grad_a.values() == finite_differences(grad_out, arguments, &MatmulArguments::a, result) &&
        grad_b.values() == finite_differences(grad_out, arguments, &MatmulArguments::b, result)) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << outcome.message << "\na: " << arguments.a.describe()
                                       << "\nb: " << arguments.b.describe();
  });
}

// Too large to difference element by element, so along one random direction.
TEST_P(MatmulBackward, LargerProductsMatchADirectionalDifference) {
  for (const auto& [a, b] : std::to_array<std::pair<Shape, Shape>>(
           {{{9, 100, 40}, {40, 50}}, {{40, 50}, {5, 50, 70}}, {{3, 1, 40, 33}, {1, 4, 33, 50}}})) {
    for (const Dtype dtype : kFloatTypes) {
      const MatmulArguments arguments{random_.small_integers({dtype, a}),
                                      random_.small_integers({dtype, b})};
      const Tensor grad_out = random_.small_integers({dtype, product_shape(arguments)});
      for (const auto operand : {&MatmulArguments::a, &MatmulArguments::b}) {
        const std::optional<Tensor> gradient =
            Tensor(accumulator_of(dtype), (arguments.*operand).shape());
        const bool of_a = operand == &MatmulArguments::a;
        ASSERT_TRUE(succeeded(run(grad_out, arguments, of_a ? gradient : std::nullopt,
                                  of_a ? std::nullopt : gradient)));
        const Tensor step = random_.small_integers({f64, gradient->shape()});
        const Values slopes = gradient->values();
        EXPECT_EQ(std::inner_product(slopes.begin(), slopes.end(), step.values().begin(), 0.0),
                  difference(grad_out, arguments, operand, step))
            << name_of(dtype) << to_string(a) << " x " << to_string(b);
      }
    }
  }
}

TEST_P(MatmulBackward, SumsSixteenBitGradientsInF32) {
  const MatmulArguments arguments{Tensor(bf16, {2, 2}).fill(1), Tensor(bf16, {500, 2, 2}).fill(1)};
  const Tensor grad_a(bf16, {2, 2});
  ASSERT_TRUE(succeeded(run(Tensor(bf16, {500, 2, 2}).fill(1), arguments, grad_a, std::nullopt)));
  EXPECT_EQ(grad_a.values(), Values(4, 1000));
}

TEST_P(MatmulBackward, RefusesWhatDoesNotFitTheProduct) {
  const MatmulArguments arguments{Tensor(f32, {2, 3}).fill(1), Tensor(f32, {3, 4}).fill(1)};
  const Tensor grad_out = Tensor(f32, {2, 4}).fill(1);
  const auto refused = [](const Outcome& outcome, const char* words) {
    return failed(outcome, SYLVITE_INVALID_ARGUMENT, {"matmul_backward:", words});
  };
  EXPECT_TRUE(refused(run(Tensor(f32, {2, 5}), arguments, {}, {}), "grad_out has shape (2, 5)"));
  EXPECT_TRUE(refused(run(Tensor(f64, {2, 4}), arguments, {}, {}), "grad_out is f64"));
  EXPECT_TRUE(
      refused(run(grad_out, arguments, Tensor(f32, {3, 2}), {}), "grad_a has shape (3, 2)"));
  EXPECT_TRUE(refused(run(grad_out, arguments, {}, arguments.b), "grad_b overlaps b"));
}

TEST_P(MatmulBackward, RefusesInt8) {
  const Tensor operand(i8, {2, 2});
  const ShapeOnly shape(operand);
  sylvite_shape grad_a;
  for (const Outcome& outcome :
       {run(operand, {operand, operand}, Tensor(i8, {2, 2}), {}),
        Outcome(sylvite_matmul_backward_shape(shape, shape, shape, &grad_a, nullptr, nullptr))}) {
    EXPECT_TRUE(failed(outcome, SYLVITE_UNSUPPORTED, {"matmul_backward:", "int8"}));
  }
}

TEST(MatmulBackwardShape, GivesEachOperandsShapeAndSharesTheChecks) {
  constexpr std::int64_t kBatch = -2;
  const ShapeOnly a(f16, {kBatch, 5, 7});
  const ShapeOnly b(f16, {7, 3});
  sylvite_shape grad_a;
  sylvite_shape grad_b;
  ASSERT_TRUE(succeeded(sylvite_matmul_backward_shape(ShapeOnly(f16, {kBatch, 5, 3}), a, b, &grad_a,
                                                      &grad_b, nullptr)));
  EXPECT_EQ(sizes_of(grad_a), (Shape{kBatch, 5, 7}));
  EXPECT_EQ(sizes_of(grad_b), (Shape{7, 3}));
  EXPECT_TRUE(
      failed(sylvite_matmul_backward_shape(ShapeOnly(f16, {5, 3}), a, b, &grad_a, nullptr, nullptr),
             SYLVITE_INVALID_ARGUMENT, {"grad_out"}));
}

}  // namespace
}  // namespace sylvite_test
