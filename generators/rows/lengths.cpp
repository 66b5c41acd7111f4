// CUDA's check of softmax's lengths, which come as their 32-bit words.
#include "generators/common/elementwise.h"
#include "generators/common/first_fault.h"
#include "generators/common/kernel_generator.h"
#include "protocol/faults.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class NarrowLengthsGenerator : public PlainGenerator<NarrowLengthsGenerator> {
 public:
  Input<Buffer<int32_t, 2>> words{"words"};  // (word, length)
  Input<int> width{"width"};
  Output<Buffer<int32_t, 1>> lengths{"lengths"};  // Or faults, which are negative.

  void generate() {
    const Var i("i");
    const Expr low = words(0, i), last = words.dim(0).max();
    const Expr fits = last == 0 || words(last, i) == 0;
    lengths(i) = select(fits && low >= 0 && low <= width, low, fault_at(i));
    start_at_zero(words, lengths);
    schedule_cuda_elementwise(lengths);
  }
};

class LengthsReportGenerator : public PlainGenerator<LengthsReportGenerator> {
 public:
  Input<int> origin{"origin"};
  Input<Buffer<int32_t, 2>> words{"words"};
  Input<int> width{"width"};
  Input<Buffer<int32_t, 1>> candidates{"candidates"};
  Input<Buffer<uint64_t, 0>> first_word{"first_word"};  // Of the record, as it stands.
  Output<Buffer<uint64_t, 2>> record{"record"};

  void generate() {
    FaultReport stages = report_fault(candidates, first_word(), [&](const Expr& i) {
      const Expr low = clamped_read(words, {0, i}), high = clamped_read(words, {1, i});
      const Expr both = cast<int64_t>(high) << 32 | cast<int64_t>(cast<uint32_t>(low));
      const Expr value = select(words.dim(0).extent() == 1, cast<int64_t>(low), both);
      return Fault{origin, -1, int{protocol::kInLengths}, i, width, 0, value, 0};
    });
    record = stages.record;
    start_at_zero(words);
    schedule_cuda(stages);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::NarrowLengthsGenerator, narrow_lengths)
HALIDE_REGISTER_GENERATOR(sylvite::generators::LengthsReportGenerator, lengths_report)
