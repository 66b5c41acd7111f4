// The scan's shape function on symbols and unknown sizes, and the limits on its sizes.
#include "harness/failure.h"
#include "harness/fixture.h"
#include "harness/limits.h"
#include "harness/tensors/shape_only.h"

namespace sylvite_test {
namespace {

TEST(SymbolicShape, PassesThroughAScan) {
  const Shape shape = {kP, 3, kUnknown, kS};
  sylvite_shape out = {};
  ASSERT_TRUE(succeeded(sylvite_logcumsumexp_shape(ShapeOnly(bf16, shape), -2, &out, nullptr)));
  EXPECT_EQ(sizes_of(out), shape);
  EXPECT_TRUE(same(out.dtype, bf16));
}

TEST(ShapeFunction, RefusesNullForTheShapeOfAScan) {
  EXPECT_TRUE(failed(sylvite_logcumsumexp_shape(ShapeOnly(f32, {2, 2}), 0, nullptr, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"out", "null"}));
}

void expect_scan_past_limit(const Claimed& x, const Words& words) {
  sylvite_shape shape;
  expect_past_limit({sylvite_logcumsumexp(nullptr, x, 0, x, nullptr),
                     sylvite_logcumsumexp_shape(x, 0, &shape, nullptr)},
                    words);
}

TEST(Limit, OfRankSizeAndElements) {
  expect_under_caps([] {
    expect_scan_past_limit({f32, Shape(17, 2)}, {"rank", "17", "16"});
    expect_scan_past_limit({f32, {kMostSize + 1}}, {"2147483648", "2147483647"});
    expect_scan_past_limit({f32, {INT64_MAX, 0}}, {"2147483647"});
    expect_scan_past_limit({f32, {1 << 28, (1 << 28) + 1}}, {"2^56"});
    expect_scan_past_limit({f32, Shape(4, 1 << 16)}, {"2^56"});  // As int64, that is 0.
    expect_scan_past_limit({c128, Shape(16, kMostSize), Strides(16, 0)}, {"2^56"});
  });
}

TEST(Limit, OfSpanAndAddress) {
  expect_under_caps([] {
    const auto scan = [](const Claimed& x) {
      return sylvite_logcumsumexp(nullptr, x, 0, x, nullptr);
    };
    expect_past_limit({scan({f32, {2}, {INT64_MIN}}), scan({f32, {2}, {INT64_MAX}}),
                       scan({f32, {5}, {std::int64_t{1} << 62}}),
                       scan({f32, {2, 2}, {std::int64_t{1} << 56, -(std::int64_t{1} << 55)}})},
                      {"input", "2^56"});
    require(failed(scan(Claimed(f32, {2}).at_offset(std::uint64_t{1} << 63)),
                   SYLVITE_INVALID_ARGUMENT, {"input", "byte_offset"}));
  });
}

using CudaScanLimit = BackendTest;
SYLVITE_ON_BACKENDS(CudaScanLimit, std::array{kCuda});

TEST_P(CudaScanLimit, IsRefusedBeforeAnyScratchIsTaken) {
  expect_past_cuda_limit([](auto c, auto t) { return sylvite_logcumsumexp(c, t, 0, t, nullptr); },
                         {Claimed(f32, {kMostSize})});
}

}  // namespace
}  // namespace sylvite_test
