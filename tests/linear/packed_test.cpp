// linear with a packed weight, on each instruction set that has kernels of its own for one.
#include <algorithm>
#include <cstring>

#include "harness/fixture.h"
#include "harness/host_allocator.h"
#include "linear/linear_tester.h"
#include "linear/packed_calls.h"

namespace sylvite_test {
namespace {

class PackedLinear : public BackendTest {
 protected:
  LinearTester layer(const Tensor& input, const Tensor& weight, std::int32_t format) {
    return LinearTester(context_, input, weight).packed_as(format);
  }
};
SYLVITE_ON_BACKENDS(PackedLinear, kPackedBackends);

TEST_P(PackedLinear, AnyCall) {
  expect_for_seeds(600, [&] { return check_any_packed_linear(random_, context_); });
}

TEST_P(PackedLinear, AnyDamage) {
  expect_for_seeds(2000, [&] { return check_damaged_packed_linear(random_, context_); });
}

TEST_P(PackedLinear, EveryHeightOfTileAndWidthOfStrip) {
  for (const auto& [dtype, format] : {std::pair{f64, SYLVITE_WEIGHT_FLOAT},
                                      {f32, SYLVITE_WEIGHT_FLOAT},
                                      {f32, SYLVITE_WEIGHT_BF16},
                                      {f32, SYLVITE_WEIGHT_INT8}}) {
    for (const std::int64_t columns : {1, 16, 17, 32, 33, 64, 65, 96, 97, 128}) {
      const Tensor weight = random_.small_integers({dtype, {columns, 11}});
      for (std::int64_t rows = 1; rows <= 18; ++rows) {
        LinearTester tester = layer(random_.small_integers({dtype, {rows, 11}}), weight, format);
        ASSERT_TRUE(tester.bias(random_.small_integers({dtype, {columns}})).matches_reference());
      }
    }
  }
}

TEST_P(PackedLinear, ARowHasTheSameBitsInAnyBatchOnAnyThreads) {
  const Context serial(GetParam(), {.threads = 1}), seven(GetParam(), {.threads = 7});
  for (const std::int32_t format : kWeightFormats) {
    for (const auto& [columns, depth] : {std::pair{150, 2101}, {20, 77}}) {
      const Tensor input = random_.reals({f32, {200, depth}}),
                   bias = random_.reals({f32, {columns}});
      const Tensor weight = random_.reals({f32, {columns, depth}});
      const Tensor bytes = packed(context_, weight, format);
      const auto result = [&](const Tensor& rows, const Context& context) {
        LinearTester tester(context, rows, weight);
        tester.packed_as(format, bytes).bias(bias).activation(SYLVITE_ACTIVATION_GELU);
        EXPECT_TRUE(succeeded(tester.run()));
        return tester.result();
      };
      const Tensor whole = result(input, serial);
      for (const std::int64_t rows : {1, 2, 3, 4, 5, 6, 7, 13, 50, 97, 199}) {
        EXPECT_TRUE(result(input.slice(0, 1, 1 + rows), rows % 2 == 0 ? serial : seven).bytes() ==
                    whole.slice(0, 1, 1 + rows).bytes())
            << rows << " rows in format " << format;
      }
    }
  }
}

// These sums of codes are far beyond int32, and each pair of terms is beyond int16.
TEST_P(PackedLinear, Int8NeitherSaturatesNorWraps) {
  constexpr std::int64_t kDepth = 300'001;
  Tensor signs = Tensor(f32, {2, kDepth}).fill(127);
  signs.slice(0, 1, 2).fill(-127);
  LinearTester tester = layer(signs, signs, SYLVITE_WEIGHT_INT8);
  ASSERT_TRUE(succeeded(tester.run()));
  const Values expected = {1, -1, -1, 1}, sums = tester.result().values();
  for (int i = 0; i < 4; ++i) EXPECT_NEAR(sums[i] / (127.0 * 127 * kDepth), expected[i], 1e-5);
}

TEST_P(PackedLinear, Int8IsCloseToFloatWhateverTheSizeOfEachRow) {
  constexpr std::int64_t kDepth = 384;
  const Values sizes = {0, 1e-30, 1e-3, 1, 1e4, 1e30};
  const Tensor input(f32, {std::ssize(sizes), kDepth});
  for (int i = 0; i < std::ssize(sizes); ++i) {
    random_.reals(input.slice(0, i, i + 1), -sizes[i], sizes[i]);
  }
  const Tensor weight = random_.reals({f32, {40, kDepth}});
  LinearTester tester = layer(input, weight, SYLVITE_WEIGHT_INT8);
  ASSERT_TRUE(succeeded(tester.run()));
  Expected exact = linear_reference({input, weight});
  // Each term is off by about 1/300 of the row's size, and those errors add as a random walk.
  for (std::size_t i = 0; i < exact.elements.size(); ++i) {
    exact.elements[i].tolerance = sizes[i / 40] * 5 * std::sqrt(kDepth) / 300;
  }
  check_matches("out", tester.result(), exact);
}

TEST_P(PackedLinear, Int8GivesNaNForJustTheRowsThatAreNotFinite) {
  const Tensor rows = Tensor(f32, {4, 2}).assign({127, 0, 1, kInf, kNaN, 1, -kInf, 0});
  const Tensor plain = Tensor(f32, {1, 2}).assign({127, 0});
  EXPECT_TRUE(layer(rows, plain, SYLVITE_WEIGHT_INT8).gives({127 * 127, kNaN, kNaN, kNaN}));
  EXPECT_TRUE(layer(plain, rows, SYLVITE_WEIGHT_INT8).gives({127 * 127, kNaN, kNaN, kNaN}));
}

TEST_P(PackedLinear, Bf16RoundsTheInputToo) {
  EXPECT_TRUE(layer(Tensor::vector(f32, {257, 259}), Tensor(f32, {2, 2}).assign({1, 0, 0, 257}),
                    SYLVITE_WEIGHT_BF16)
                  .gives({256, 260 * 256}));
}

TEST_P(PackedLinear, BytesMayLieAnywhere) {
  const Tensor input = random_.reals({f32, {5, 21}}), weight = random_.reals({f32, {19, 21}});
  for (const std::int32_t format : kWeightFormats) {
    const Tensor usual = packed(context_, weight, format);
    const Tensor odd = Tensor(u8, {usual.size() + 1}, Layout::row_major, Fence::before)
                           .slice(0, 1, usual.size() + 1);
    odd.assign_bytes(usual.bytes());
    for (const Tensor& bytes : {odd, packed(context_, weight, format, Layout::every_other),
                                packed(context_, weight, format, Layout::reversed)}) {
      EXPECT_TRUE(bytes.bytes() == usual.bytes());
      EXPECT_TRUE(
          LinearTester(context_, input, weight).packed_as(format, bytes).matches_reference());
    }
  }
}

// The bytes end at a page that cannot be read.
TEST_P(PackedLinear, NoContentLeadsOutsideTheBytes) {
  const Tensor input = random_.reals({f32, {7, 21}}), weight = random_.reals({f32, {37, 21}});
  int accepted = 0;
  for (int i = 0; i < 3000; ++i) {
    const std::int32_t format = random_.pick(kWeightFormats);
    Tensor bytes = packed(context_, weight, format);
    random_.integers(bytes.slice(0, 64, bytes.size()), 0, 255);
    const std::int64_t in_header = random_.integer(0, 63);
    bytes.slice(0, in_header, in_header + 1).fill(random_.pick({0, 1, 2, 16, 22, 32, 38, 64, 255}));
    LinearTester tester(context_, input, weight);
    const Outcome outcome = tester.packed_as(format, bytes).into({f32, {7, 37}}).run();
    accepted += outcome.status == SYLVITE_OK ? 1 : 0;
    ASSERT_TRUE(outcome.status == SYLVITE_OK || outcome.message.find("linear: ") == 0);
  }
  EXPECT_GT(accepted, 100);
  EXPECT_LT(accepted, 1000);
}

TEST_P(PackedLinear, EachFailedAllocationIsReported) {
  const Tensor input = random_.reals({f32, {100, 300}, Layout::transposed});
  const Tensor weight = random_.reals({f32, {90, 300}});
  for (const std::int32_t format : kWeightFormats) {
    LinearTester tester = layer(input, weight, format);
    for (std::int64_t successes = 0;; ++successes) {
      HostAllocator allocator(GetParam().device);
      tester.on(Context(GetParam(), allocator.options(2)));
      allocator.fail_after(successes);
      const Outcome outcome = tester.run();
      tester.on({});
      EXPECT_EQ(outcome.status, allocator.has_failed() ? SYLVITE_OUT_OF_MEMORY : SYLVITE_OK);
      if (!allocator.has_failed()) break;
    }
  }
}

TEST_P(PackedLinear, TakesTheDotProductsThatTheProcessorHas) {
  const Tensor ones = Tensor(f32, {4, 4}).fill(1);
  const std::int32_t isa = GetParam().isa;
  ASSERT_TRUE(layer(ones, ones, SYLVITE_WEIGHT_INT8).matches_reference());
  EXPECT_EQ(context_.last_kernel_has("quads"),
            kOnArm || isa == SYLVITE_ISA_AVX512_VNNI || isa == SYLVITE_ISA_AVX512_DOT);
  EXPECT_EQ(context_.last_kernel_has("neon_dot"), isa == SYLVITE_ISA_NEON_DOT);
  ASSERT_TRUE(layer(ones, ones, SYLVITE_WEIGHT_BF16).matches_reference());
  EXPECT_EQ(context_.last_kernel_has("pairs"), isa == SYLVITE_ISA_AVX512_DOT);
}

}  // namespace
}  // namespace sylvite_test
