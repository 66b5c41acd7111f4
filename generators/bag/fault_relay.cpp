#include "generators/bag/fault_relay.h"

#include "generators/common/first_fault.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "protocol/faults.h"

namespace sylvite::generators {

using namespace Halide;
using protocol::kFaultWords, protocol::kRelayThreads;

FaultRelay relay_fault(const ImageParam& findings, const Expr& blocks, const Expr& first_word) {
  FaultRelay s;
  const auto least_of = [&](const Expr& block) { return clamped_read(findings, {0, block}); };
  const RDom turn(0, (blocks + kRelayThreads - 1) / kRelayThreads);
  s.own(s.thread) = 0;
  s.own(s.thread) = min(s.own(s.thread), least_of(turn * kRelayThreads + s.thread));

  // Threads share no memory, so one that has seen a fault looks at every block for the earliest.
  RDom any(0, blocks);
  any.where(any < select(is_fault(s.own(s.thread)), blocks, 0));
  s.earliest(s.thread) = 0;
  s.earliest(s.thread) = min(s.earliest(s.thread), least_of(any));

  const Expr block = position_of_fault(s.earliest(s.thread)) / protocol::kCheckedInBlock;
  const Expr has_fault = is_fault(s.earliest(s.thread)) && block % kRelayThreads == s.thread;
  write_record(s.record, s.writes, s.thread, has_fault, first_word,
               [&](const Expr& word) { return clamped_read(findings, {1 + word, block}); });

  start_at_zero(ImageParam(findings));
  s.record.output_buffer().dim(0).set_bounds(0, kFaultWords).dim(1).set_bounds(0, kRelayThreads);
  return s;
}

}  // namespace sylvite::generators
