#include "generators/rows/pack_table.h"

#include <cmath>

#include "generators/bag/table_format.h"
#include "generators/common/elementwise.h"
#include "generators/common/first_fault.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "protocol/faults.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// A code is (x - bias) * inverse, rounded.
struct Quantiser {
  Expr scale, bias, inverse;
  Expr trailer;  // The scale and the bias, as stored.
};

Quantiser with_8_bits(const Expr& lowest, const Expr& highest) {
  const Expr range = highest - lowest;
  const Expr scale = range / 255.0F;
  const auto bits = [](const Expr& x) { return cast<uint64_t>(reinterpret<uint32_t>(x)); };
  return {scale, lowest, 255.0F / (range + 1e-8F), bits(scale) | (bits(lowest) << 32)};
}

Quantiser with_4_bits(const Expr& lowest, const Expr& highest) {
  const auto in_f16 = [](const Expr& x) { return widen(round_to(Float(16), x)); };
  const auto bits = [](const Expr& x) {
    return cast<uint64_t>(reinterpret<uint16_t>(round_to(Float(16), x)));
  };
  const Expr bias = in_f16(lowest);
  const Expr step = in_f16((highest - bias) / 15.0F);
  const Expr scale = select(step == 0.0F, 1.0F, step);
  return {scale, bias, 1.0F / scale, bits(scale) | (bits(bias) << 16)};
}

// For each row: the bias, the inverse, the trailer, and a fault (see first_fault.h) or 0.
class RangesGenerator : public PlainGenerator<RangesGenerator> {
 public:
  Input<Buffer<void, 2>> table{"table"};
  Input<int> width{"width"};  // May be 0, which no buffer's extent can.
  Input<int> code_bits{"code_bits"};
  Output<Func> ranges{"ranges", {Float(32), Float(32), UInt(64), Int(32)}, 1};

  void configure() { table.set_type(type); }

  void generate() {
    const Var row("row");
    const Reducer extremes{{constant(Float(32), HUGE_VAL), constant(Float(32), -HUGE_VAL)},
                           [](const Fields& a, const Fields& b) {
                             return Fields{smaller_or(b[0], a[0]), running_max(a[1], b[1])};
                           }};
    RowReduction stages =
        reduce_rows(row, width, constant(Bool(), 1), extremes, [&](const Expr& column) {
          return Fields(2, widen(promised_read(table, {column, min(row, table.dim(1).max())})));
        });
    const auto describe = [&](auto quantiser) {
      const Quantiser q = quantiser(select(width > 0, stages.total(row)[0], 0),
                                    select(width > 0, stages.total(row)[1], 0));
      return Tuple(q.bias, q.inverse, q.trailer,
                   select(is_finite(q.scale) && is_finite(q.bias), 0, fault_at(row)));
    };
    ranges(row) = select(code_bits == 8, describe(with_8_bits), describe(with_4_bits));

    start_at_zero(table, Func(ranges).output_buffers().front());
    allow_any_strides(table);
    if (for_cuda()) return schedule_cuda(stages, Func(ranges));
    schedule_cpu_ranges(stages, ranges, ImageParam(table));
  }
};

class CodesGenerator : public PlainGenerator<CodesGenerator> {
 public:
  Input<Buffer<void, 2>> table{"table"};
  Input<Buffer<float, 1>> bias{"bias"};
  Input<Buffer<float, 1>> inverse{"inverse"};
  Output<Buffer<uint8_t, 2>> codes{"codes"};

  void configure() { table.set_type(type); }

  void generate() {
    const TableFormat format(form, UInt(8));
    const Var byte("byte"), row("row");
    Expr packed = 0;
    for (int i = 0; i < format.columns_per_element(); ++i) {
      const Expr x = widen(table(byte * format.columns_per_element() + i, row));
      const Expr code = cast<int32_t>(round((x - bias(row)) * inverse(row)));
      packed = packed | (clamp(code, 0, (1 << format.code_bits()) - 1) << (i * format.code_bits()));
    }
    codes(byte, row) = cast<uint8_t>(packed);

    start_at_zero(table, bias, inverse, codes);
    allow_any_strides(table, codes);
    if (for_cuda()) return schedule_cuda_elementwise(codes);
    schedule_cpu_rows(codes, ImageParam(table));
  }
};

class UnpackGenerator : public PlainGenerator<UnpackGenerator> {
 public:
  Input<Buffer<uint8_t, 2>> packed{"packed"};
  Output<Buffer<float, 2>> table{"table"};

  void generate() {
    const TableFormat format(form, UInt(8));
    const Var column("column"), row("row");
    const int unit = format.columns_per_element();
    table.dim(0).set_extent(table.dim(0).extent() / unit * unit);
    const auto byte = [&](const Expr& i, int further) { return packed(i + further, row); };
    table(column, row) = format.decode(format.load(byte, column, table.dim(0).extent()), column);

    start_at_zero(packed, table);
    allow_any_strides(packed, table);
    if (for_cuda()) return schedule_cuda_elementwise(table);
    schedule_cpu_rows(table, ImageParam(packed));
  }
};

class ReportGenerator : public PlainGenerator<ReportGenerator> {
 public:
  Input<int> culprit{"culprit"};
  Input<int> first_row{"first_row"};
  Input<int> code_bits{"code_bits"};
  Input<Buffer<int32_t, 1>> candidates{"candidates"};
  Input<Buffer<uint64_t, 0>> first_word{"first_word"};  // Of the record, as it stands.
  Output<Buffer<uint64_t, 2>> record{"record"};

  void generate() {
    FaultReport stages = report_fault(candidates, first_word(), [&](const Expr& row) {
      return Fault{culprit, -1, int{protocol::kInRow}, first_row + row, code_bits, 0, 0, 0};
    });
    record = stages.record;
    schedule_cuda(stages);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::RangesGenerator, pack_ranges)
HALIDE_REGISTER_GENERATOR(sylvite::generators::CodesGenerator, pack_codes)
HALIDE_REGISTER_GENERATOR(sylvite::generators::ReportGenerator, pack_report)
HALIDE_REGISTER_GENERATOR(sylvite::generators::UnpackGenerator, unpack)
