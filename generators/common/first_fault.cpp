#include "generators/common/first_fault.h"

#include <cstdint>
#include <vector>

#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "protocol/faults.h"

namespace sylvite::generators {

using namespace Halide;

Expr fault_at(const Expr& position) { return position + Int(32).min(); }

Least least_of_blocks(const Func& values, const Expr& turns) {
  Least s;
  const RDom turn(0, turns);
  const RDom side(0, Least::kSide);
  s.of_thread(s.x, s.y, s.block) =
      minimum(values((turn * Least::kSide + s.y) * Least::kSide + s.x, s.block));
  s.of_row(s.x, s.block) = minimum(s.of_thread(s.x, side, s.block));
  s.of_block(s.block) = minimum(s.of_row(side, s.block));
  return s;
}

FaultReport report_fault(const ImageParam& candidates, const Expr& first_word,
                         const std::function<Fault(const Expr& position)>& describe) {
  const Var x("x"), block("block");
  const Expr last = candidates.dim(0).max();
  FaultReport s{
      least_of_blocks(lambda(x, block, candidates(min(x, last))), last / Least::kThreads + 1)};
  const Expr earliest = s.least.of_block(s.least.block);
  const Fault fault = describe(earliest & Int(32).max());

  std::vector<Expr> words = {fault.culprit,  fault.lookup, fault.where,
                             fault.position, fault.limit,  fault.bag_length};
  for (const Expr& wide : {fault.value, fault.previous}) {
    words.insert(words.end(), {wide, cast<int64_t>(wide) >> 32});
  }
  for (Expr& word : words) word = cast<uint64_t>(cast<uint32_t>(word)) + Expr(uint64_t{1} << 32);

  // Decided once, before any word is written: the host may clear the record at any moment.
  s.writes(s.least.block) = only_if(earliest < protocol::kOutsideWindow, first_word == 0, false);
  const int count = static_cast<int>(words.size());
  RDom from_end(0, count);
  from_end.where(s.writes(s.least.block));
  s.record(x, s.least.block) = undef<uint64_t>();
  s.record(count - 1 - from_end, s.least.block) = mux(count - 1 - from_end, words);
  start_at_zero(ImageParam(candidates), s.record.output_buffer());
  return s;
}

}  // namespace sylvite::generators
