#include <cmath>

#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"
#include "recurrence/selective_tester.h"

namespace sylvite_test {
namespace {

using enum SelectiveArguments::Input;

class SelectiveScan : public BackendTest {
 protected:
  void expect_both_passes(const SelectiveArguments& arguments) {
    const Tensor last_state(accumulator_of(arguments[kU].dtype()), arguments.state_shape());
    EXPECT_TRUE(SelectiveTester(context_, arguments, last_state).matches_reference());
    EXPECT_TRUE(SelectiveGradientTester(context_, arguments, kU).beside_all().matches_reference());
  }
};
SYLVITE_ON_BACKENDS(SelectiveScan, kKernelBackends);

Tensor one_channel(const Values& values) {
  return Tensor(f64, {1, 1, std::ssize(values)}).assign(values);
}

// A is 0, so nothing decays: the state goes 10 + 2 * 3 * 1, and then 16 + 1 * 5 * 2.
TEST_P(SelectiveScan, ByHand) {
  SelectiveArguments arguments{.inputs = {one_channel({1, 2}), one_channel({2, 1}),
                                          Tensor(f64, {1, 1}).fill(0), one_channel({3, 5}),
                                          one_channel({1, -1})}};
  arguments.inputs[kSkip] = Tensor::vector(f64, {100});
  arguments.inputs[kInitial] = one_channel({10});
  EXPECT_TRUE(SelectiveTester(context_, arguments).gives({116, 174}));
  arguments.grad_out = one_channel({1, 3});
  EXPECT_TRUE(SelectiveGradientTester(context_, arguments, kC).gives({16, 78}));
  EXPECT_TRUE(SelectiveGradientTester(context_, arguments, kInitial).gives({-2}));
  EXPECT_TRUE(SelectiveGradientTester(context_, arguments, kA).gives({-2 * 10 * 2 - 3 * 16 * 1}));
}

TEST_P(SelectiveScan, SizesOnEitherSideOfAStripABandAndATile) {
  for (const std::int64_t channels : {1, 15, 16, 33, 64, 65, 130}) {
    for (const std::int64_t length : {1, 7, 16, 32, 33, 65, 100}) {
      if (!is_sampled(5)) continue;
      const Layout layout = random_.chance(0.5) ? Layout::row_major : Layout::transposed;
      expect_both_passes(selective_arguments(random_, {2, channels, length, 2},
                                             random_.pick(kFloatTypes), layout));
    }
  }
}

TEST_P(SelectiveScan, FromOneStateTo256) {
  for (const std::int64_t states : {1, 5, 16, 17, 256}) {
    expect_both_passes(selective_arguments(random_, {1, 5, 35, states}));
  }
}

TEST_P(SelectiveScan, ALongSequenceOfGroupsThatBarelyDecays) {
  for (const Dtype dtype : {f32, f64}) {
    SelectiveArguments arguments = selective_arguments(random_, {1, 6, 2100, 2, 3}, dtype);
    random_.reals(arguments[kA], -1e-3, 0);
    expect_both_passes(arguments);
  }
}

TEST_P(SelectiveScan, SoftplusAndTheGateAreAccurateFarFromZero) {
  for (const Dtype dtype : {f32, f64}) {
    const SelectiveArguments arguments = selective_arguments(random_, {200, 8, 1, 1}, dtype);
    for (const int input : {kDelta, kZ}) random_.reals(arguments[input], -30, 30);
    Tensor(arguments[kInitial]).fill(0);
    Tensor(arguments[kSkip]).fill(0);
    expect_both_passes(arguments);
  }
}

TEST_P(SelectiveScan, AStateThatGrowsOverflowsToInfinity) {
  const Tensor ones = one_channel({1, 1});
  SelectiveArguments arguments{
      .inputs = {ones, one_channel({1, 800}), Tensor(f64, {1, 1}).fill(1), ones, ones}};
  SelectiveTester tester(context_, arguments);
  ASSERT_TRUE(succeeded(tester.run()));
  EXPECT_EQ(tester.result().values(), (Values{1, kInf}));
}

TEST_P(SelectiveScan, ANaNSpoilsOnlyTheRestOfItsOwnChannel) {
  for (const int input : {kU, kDelta}) {
    const SelectiveArguments arguments = selective_arguments(random_, {2, 20, 40, 3});
    arguments[input].slice(0, 1, 2).slice(1, 4, 5).slice(2, 19, 20).fill(kNaN);
    EXPECT_TRUE(SelectiveTester(context_, arguments).matches_reference());
  }
}

TEST_P(SelectiveScan, TwoPartsGiveTheWholeAndOneStepIsAPart) {
  const SelectiveArguments whole = selective_arguments(random_, {2, 20, 50, 4});
  SelectiveTester at_once(context_, whole);
  ASSERT_TRUE(at_once.matches_reference());
  std::optional<Tensor> state = whole[kInitial];
  for (const auto& [begin, end] : {std::pair(0, 23), {23, 23}, {23, 49}, {49, 50}}) {
    SelectiveArguments part = whole;
    for (const int i : {kU, kDelta, kB, kC, kZ}) part.inputs[i] = whole[i].slice(2, begin, end);
    part.inputs[kInitial] = std::exchange(state, Tensor(f32, whole.state_shape()));
    SelectiveTester tester(context_, part, state);
    ASSERT_TRUE(tester.matches_reference());
    const Values found = tester.result().values(),
                 wanted = at_once.result().slice(2, begin, end).values();
    for (std::size_t i = 0; i < found.size(); ++i) ASSERT_NEAR(found[i], wanted[i], 1e-5);
  }
}

// The usual length is 256.
TEST_P(SelectiveScan, AtTenTimesTheLengthScratchIsASmallPartOfTheStates) {
  const SelectiveSizes sizes{on_simulated_device() ? 1 : 4, on_simulated_device() ? 64 : 256, 2560,
                             16};
  const SelectiveArguments arguments = selective_arguments(random_, sizes);
  const std::size_t states = arguments[kU].size() * sizes.states * sizeof(float);
  const bool on_cuda = is_cuda(GetParam().device);
  SelectiveTester forward({}, arguments);
  EXPECT_LT(peak_scratch(forward, GetParam()), states / (on_cuda ? 10 : 500));
  SelectiveGradientTester backward({}, arguments, kU);
  EXPECT_LT(peak_scratch(backward.beside_all(), GetParam()), states / (on_cuda ? 4 : 25));
}

TEST_P(SelectiveScan, RefusesWhatDoesNotFit) {
  const SelectiveArguments valid = selective_arguments(random_, {2, 6, 5, 4, 2});
  const auto with = [&](int input, const Tensor& other) {
    SelectiveArguments arguments = valid;
    arguments.inputs[input] = other;
    return SelectiveTester(context_, arguments);
  };
  const auto refuses = [&](int input, const Tensor& other, const Words& words) {
    return with(input, other).refuses(SYLVITE_INVALID_ARGUMENT, words);
  };
  EXPECT_TRUE(refuses(kU, {f32, {6, 5}}, {"u has shape (6, 5)", "3-D"}));
  EXPECT_TRUE(refuses(kDelta, {f32, {2, 5, 6}}, {"delta", "(2, 6, 5)"}));
  EXPECT_TRUE(refuses(kA, {f32, {5, 4}}, {"A has", "(6, 4)"}));
  EXPECT_TRUE(refuses(kA, {c64, {6, 4}}, {"A is c64"}));
  EXPECT_TRUE(refuses(kB, {f32, {2, 5, 4}}, {"B has", "(2, 4, 5)"}));
  EXPECT_TRUE(refuses(kB, {f32, {2, 4, 4, 5}}, {"4 groups", "6 channels"}));
  EXPECT_TRUE(refuses(kC, {f32, {2, 3, 4, 5}}, {"B has 2 groups", "C has 3"}));
  EXPECT_TRUE(refuses(kZ, {f16, {2, 6, 5}}, {"z is f16", "u is f32"}));
  EXPECT_TRUE(refuses(kSkip, {f32, {5}}, {"D has", "(6)"}));
  EXPECT_TRUE(refuses(kInitial, {f32, {6, 4}}, {"initial_state", "(2, 6, 4)"}));
  for (const std::int64_t states : {0, 257}) {
    EXPECT_TRUE(SelectiveTester(context_, selective_arguments(random_, {1, 1, 1, states}))
                    .refuses(SYLVITE_UNSUPPORTED, {"1 to 256"}));
  }
  SelectiveArguments ungated = valid;
  ungated.inputs[kZ].reset();
  EXPECT_TRUE(SelectiveGradientTester(context_, ungated, kU)
                  .beside(kZ, {f32, {2, 6, 5}})
                  .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"gradients->z", "there is no z"}));
}

using HugeSelectiveScan = SelectiveScan;
SYLVITE_ON_BACKENDS(HugeSelectiveScan, kKernelBackends);

TEST_P(HugeSelectiveScan, AnyDimensionMayBeFarApart) {
  constexpr int kTensors = kInputs + 2;
  for (int chosen = 0; chosen < 3 * kTensors; ++chosen) {
    int made = 0;
    expect_both_passes(selective_arguments(random_, {2, 2, 2, 2}, [&](const Shape& shape, bool) {
      Strides strides = strides_for(shape, Layout::row_major);
      if (made++ == chosen / 3) strides[chosen % shape.size()] = (std::int64_t{1} << 31) + 8;
      return Tensor::strided(f32, shape, strides);
    }));
  }
}

// On CUDA that is more than one launch takes.
TEST_P(HugeSelectiveScan, ManySamplesAndGroupsOfFewChannels) {
  expect_both_passes(selective_arguments(random_, {3, 6000, 2, 1, 6000}));
}

}  // namespace
}  // namespace sylvite_test
