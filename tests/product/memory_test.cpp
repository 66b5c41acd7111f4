// How much scratch a product takes, and where its output may lie.
#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"
#include "product/matmul_tester.h"

namespace sylvite_test {
namespace {

struct Operands {
  Dtype dtype;
  Layout layout;
};

// Ready for a kernel, in need of widening, and in need of packing.
constexpr auto kOperands = std::to_array<Operands>(
    {{f32, Layout::row_major}, {f16, Layout::row_major}, {f64, Layout::every_other}});

class MatmulScratch : public BackendTest {
 protected:
  std::size_t peak_of(OperatorTester&& call) { return peak_scratch(call, GetParam()); }

  // Beyond the workspace that a BLAS takes for the smallest product too, if it takes this one.
  std::size_t peak_of_product(const Operands& operands, const Shape& a, const Shape& b) {
    const auto peak = [&](const Shape& left, const Shape& right, Layout layout) {
      return peak_of(matmul(Tensor(operands.dtype, left, layout).fill(1),
                            Tensor(operands.dtype, right, layout).fill(1)));
    };
    const std::size_t whole = peak(a, b, operands.layout);
    const std::size_t workspace =
        GetParam().matmul == SYLVITE_MATMUL_BLAS ? peak({2, 2}, {2, 2}, Layout::row_major) : 0;
    return whole >= workspace ? whole - workspace : whole;
  }
};
SYLVITE_ON_BACKENDS(MatmulScratch, kMatmulBackends);

TEST_P(MatmulScratch, BroadcastOperandIsNeverExpanded) {
  constexpr std::int64_t kFactor = 64;
  for (const Operands& operands : kOperands) {
    const auto far_below_copies_of = [&](const Shape& shared) {
      return kFactor * element_count(shared) * size_of(operands.dtype) / 4;
    };
    const Shape matrix = {1, 256, 256};
    const Shape matrices = {16, 100, 100};
    EXPECT_LT(peak_of_product(operands, {kFactor, 8, 256}, matrix), far_below_copies_of(matrix));
    EXPECT_LT(peak_of_product(operands, matrix, {kFactor, 256, 8}), far_below_copies_of(matrix));
    EXPECT_LT(peak_of_product(operands, {kFactor, 16, 1, 100}, matrices),
              far_below_copies_of(matrices));
  }
}

// Even at the smaller factor, the batch and the result have a million elements each, which is more
// than a block of fixed size should hold. A simulated device gets as many matrices, but small ones.
TEST_P(MatmulScratch, DoesNotGrowWithTheBroadcastFactor) {
  const std::int64_t size = on_simulated_device() ? 2 : 64;
  for (const Operands& operands : kOperands) {
    const auto peaks_at = [&](std::int64_t factor) {
      return std::array{peak_of_product(operands, {factor, 16, size}, {size, size}),
                        peak_of_product(operands, {size, size}, {factor, size, 16}),
                        peak_of_product(operands, {factor, 2, 8, size}, {2, size, size})};
    };
    const auto smaller = peaks_at(1024);
    const auto larger = peaks_at(2048);
    for (std::size_t i = 0; i < smaller.size(); ++i) {
      EXPECT_LE(larger[i], smaller[i]) << "product " << i << " of " << name_of(operands.dtype);
    }
  }
}

using MatmulOverlap = BackendTest;
SYLVITE_ON_BACKENDS(MatmulOverlap, kMatmulBackends);

TEST_P(MatmulOverlap, EmptyTensorsOverlapNothing) {
  const Tensor out = random_.reals({f32, {19, 19}, Layout::padded_rows});
  EXPECT_TRUE(matmul(out.slice(1, 0, 0), out.slice(0, 0, 0)).into(out).matches_reference());
}

}  // namespace
}  // namespace sylvite_test
