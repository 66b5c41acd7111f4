// A survey reads a block before the scan's fast path does. It says whether the quick kernel can
// take the block, and leaves what that needs to know of each scan.
#pragma once

#include <Halide.h>

#include "generators/common/kernel_generator.h"
#include "generators/scan/quick_scan.h"

namespace sylvite::generators {

// What a survey leaves for one scan. An *entry* is an element that is not -inf.
struct Survey {
  Halide::Expr pieces;       // As the generator's output of that name.
  Halide::Expr exponent;     // Of the power of two by which every term is divided.
  Rounded start;             // The sum before the block, divided likewise.
  Halide::Expr empty_steps;  // How many come before the scan's first entry, and give -inf.
  Halide::Expr exact_steps;  // How many come before its second. Unless empty, they give `floor`.
  Halide::Expr floor;        // The value before the block, or the first entry if there is none.
  Halide::Expr largest;      // Of the block and all before it.

  static Survey from_fields(const Fields& f) {
    return {f[0], f[1], {f[2], f[3]}, f[4], f[5], f[6], f[7]};
  }
  [[nodiscard]] Fields fields() const {
    return {pieces, exponent, start.sum, start.excess, empty_steps, exact_steps, floor, largest};
  }
};

// Fast-math takes a choice of -inf for one that never happens, so this is made on the bits. A cast
// afterwards would lose it again, so `value` may be of any stored type.
Halide::Expr masked_if(const Halide::Expr& condition, const Halide::Expr& value);

// From a buffer that is (lane, field).
Fields fields_of_lane(const Halide::ImageParam& buffer, int count, const Halide::Expr& lane);

// The base of the survey's generator and of the quick kernel's. `x` is (step, lane) for rows, and
// (lane, step) for columns.
template <class Derived>
class ReadsBlock : public KernelGenerator<Derived> {
 public:
  using Expr = Halide::Expr;
  using ScanJob = protocol::ScanJob;

  Halide::GeneratorParam<ScanJob> variant{
      "variant", ScanJob::rows, {{"columns", ScanJob::columns}, {"rows", ScanJob::rows}}};

  Halide::GeneratorInput<Halide::Buffer<void, 2>> x{"x"};
  Halide::GeneratorInput<bool> reads_backwards{"reads_backwards"};  // For rows only.

 protected:
  [[nodiscard]] bool in_rows() const { return variant == ScanJob::rows; }
  Expr steps() { return x.dim(in_rows() ? 0 : 1).extent(); }
  Expr lanes() { return x.dim(in_rows() ? 1 : 0).extent(); }
  // In the order of memory, and in that of the scan.
  Expr stored(const Expr& step, const Expr& lane) {
    return widen(in_rows() ? x(step, lane) : x(lane, step));
  }
  Expr element(const Expr& step, const Expr& lane) { return stored(step_at(step), lane); }
  // From either of those orders to the other.
  Expr step_at(const Expr& place) {
    return in_rows() ? in_direction(place, steps(), reads_backwards) : place;
  }
};

}  // namespace sylvite::generators
