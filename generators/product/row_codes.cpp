// Quantises rows for linear's int8 form: the weight's when it is packed, and the input's in each
// call. One kernel finds each row's scale, and another makes the codes of a slice of the rows.
#include "generators/product/row_codes.h"

#include <bit>

#include "generators/common/kernel_generator.h"
#include "generators/common/lane_reduction.h"
#include "generators/common/maths.h"
#include "protocol/linear.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using protocol::kLargestCode;

class RowScalesGenerator : public PlainGenerator<RowScalesGenerator> {
 public:
  Input<Buffer<float, 2>> rows{"rows"};
  // What a code is worth, and its inverse. The first is NaN if the row is not finite.
  Output<Func> scales{"scales", {Float(32), Float(32)}, 1};

  void generate() {
    const Var row("row");
    const RowSpan span{{row}, rows.dim(0).extent(), rows.dim(0).extent(), tile().columns()};
    // Without their signs, floats order as their bits do, with infinity and NaN on top.
    constexpr int kLeastSize = std::bit_cast<int>(protocol::kLeastRowSize);
    constexpr int kInfinity = 0xff << 23, kQuietNan = 0x7fc << 20;
    LaneReduction largest(LaneReduction::Kind::largest, span, {kLeastSize}, [&](const Expr& k) {
      return Fields{reinterpret<int32_t>(span.read(rows, k)) & INT32_MAX};
    });
    const Expr bits = largest.of_row()[0];
    const Expr size = reinterpret<float>(select(bits < kInfinity, bits, kQuietNan));
    scales(row) = {exact_div(size, kLargestCode), exact_div(kLargestCode, size)};
    start_at_zero(rows, Func(scales).output_buffers().front());
    schedule_cpu(largest, protocol::kMostLinearRows);
  }
};

// `second_type` is int8, or int16 for the kernels that take a word in halves.
class RowCodesGenerator : public PlainGenerator<RowCodesGenerator> {
 public:
  Input<Buffer<float, 2>> rows{"rows"};
  Input<Buffer<float, 1>> inverses{"inverses"};
  Input<int> offset{"offset"};  // Is added to each code.
  // (k, row), in whole runs. Past the row's end the codes are those of 0.
  Output<Buffer<void, 2>> codes{"codes"};
  Output<Buffer<int32_t, 1>> excess{"excess"};  // As linear's kernel takes it.

  void configure() { codes.set_type(second_type); }

  void generate() {
    const Var k("k"), row("row");
    const Expr length = rows.dim(0).extent();
    const RowSpan span{{row}, length, length, protocol::kCodeRun};
    // Adding this rounds a small number, and leaves it in the sum's lowest bits.
    const Expr rounder = 0x1.8p23F;
    const Expr scaled = exact_mul(span.read(rows, k), promised_read(inverses, {row}));
    const Expr rounded =
        reinterpret<int32_t>(exact_add(scaled, rounder)) - reinterpret<int32_t>(rounder);
    Func in_order("in_order");
    in_order(k, row) = cast(second_type, select(k < length, likely(rounded), 0) + offset);
    // The low half of a weight's word holds its codes 0 and 2, and the high half 1 and 3.
    const bool in_halves = second_type.value() == Int(16);
    codes(k, row) = in_order(in_halves ? k / 4 * 4 + k % 2 * 2 + k / 2 % 2 : Expr(k), row);

    const Expr padded = (length + protocol::kCodeRun - 1) / protocol::kCodeRun * protocol::kCodeRun;
    const RowSpan written{{row}, padded, padded, protocol::kCodeRun};
    LaneReduction sum(LaneReduction::Kind::sum, written, {0},
                      [&](const Expr& i) { return Fields{cast<int32_t>(codes(i, row))}; });
    excess(row) = sum.of_row()[0] * protocol::kWeightCodeOffset;

    start_at_zero(rows, inverses, codes, excess);
    codes.dim(0).set_extent(padded);
    schedule_cpu_codes(codes, in_halves ? in_order : Func());
    schedule_cpu(sum, protocol::kMostLinearRows);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::RowScalesGenerator, row_scales)
HALIDE_REGISTER_GENERATOR(sylvite::generators::RowCodesGenerator, row_codes)
