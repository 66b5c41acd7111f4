// CUDA's check that update_rows' indices all differ. It takes their sorted keys.
#include "generators/bag/entry_order.h"
#include "generators/common/elementwise.h"
#include "generators/common/first_fault.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "generators/rows/update_rows.h"
#include "protocol/faults.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class FindRepeatsGenerator : public PlainGenerator<FindRepeatsGenerator> {
 public:
  Input<Buffer<int64_t, 1>> keys{"keys"};
  Output<Buffer<int32_t, 1>> faults{"faults"};  // Negative where a key is bad.

  void generate() {
    const Var k("k");
    const Expr row = row_of(clamped_read(keys, {k}));
    const Expr repeats = k > 0 && is_row(row) && row == row_of(clamped_read(keys, {k - 1}));
    // An index that is outside the table has been reported already.
    faults(k) = only_if(repeats, fault_at(k), select(row < 0, protocol::kSkipped, 0));
    start_at_zero(keys, faults);
    schedule_cuda_elementwise(faults);
  }
};

class RepeatsReportGenerator : public PlainGenerator<RepeatsReportGenerator> {
 public:
  Input<int> origin{"origin"};
  Input<Buffer<int64_t, 1>> keys{"keys"};
  Input<Buffer<int32_t, 1>> faults{"faults"};
  Input<Buffer<uint64_t, 0>> first_word{"first_word"};  // Of the record, as it stands.
  Output<Buffer<uint64_t, 2>> record{"record"};

  void generate() {
    FaultReport stages = report_fault(faults, first_word(), [&](const Expr& k) {
      const Expr key = clamped_read(keys, {k}), earlier = clamped_read(keys, {k - 1});
      return Fault{origin, -1, int{protocol::kInRow}, entry_of(key),
                   0,      0,  row_of(key),           entry_of(earlier)};
    });
    record = stages.record;
    start_at_zero(keys);
    schedule_cuda(stages);
  }
};

class VerdictGenerator : public PlainGenerator<VerdictGenerator> {
 public:
  Input<Buffer<int32_t, 1>> faults{"faults"};
  Output<Buffer<int32_t, 1>> verdict{"verdict"};  // One number: the least.

  void generate() {
    const Var x("x"), block("block");
    const Expr last = faults.dim(0).max();
    Least s = least_of_blocks(lambda(x, block, faults(min(x, last))), last / Least::kThreads + 1);
    verdict(s.block) = s.of_block(s.block);
    start_at_zero(faults, verdict);
    schedule_cuda_verdict(s, verdict);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::FindRepeatsGenerator, find_repeats)
HALIDE_REGISTER_GENERATOR(sylvite::generators::RepeatsReportGenerator, repeats_report)
HALIDE_REGISTER_GENERATOR(sylvite::generators::VerdictGenerator, verdict)
