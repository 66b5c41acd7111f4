#include "generators/common/first_fault.h"

#include <cstdint>
#include <vector>

#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "protocol/faults.h"

namespace sylvite::generators {

using namespace Halide;

Expr fault_at(const Expr& position) { return position + Int(32).min(); }
Expr is_fault(const Expr& mark) { return mark < protocol::kOutsideWindow; }
Expr position_of_fault(const Expr& mark) { return max(mark ^ Int(32).min(), 0); }

std::vector<Expr> Fault::fields() const {
  std::vector<Expr> all = {culprit, lookup, where, position, limit, bag_length};
  for (const Expr& wide : {value, previous})
    all.insert(all.end(), {wide, cast<int64_t>(wide) >> 32});
  for (Expr& field : all) field = reinterpret<int32_t>(cast<uint32_t>(field));
  return all;
}

void write_record(Func& record, Func& writes, const Var& writer, const Expr& has_fault,
                  const Expr& first_word, const std::function<Expr(const Expr& word)>& field) {
  // Decided once, before any word is written: the host may clear the record at any moment.
  writes(writer) = only_if(has_fault, first_word == 0, false);
  RDom from_end(0, protocol::kFaultWords);
  from_end.where(writes(writer));
  const Expr word = protocol::kFaultWords - 1 - from_end;
  const Expr written_mark = Expr(uint64_t{1} << 32);
  record(Var("word"), writer) = undef<uint64_t>();
  record(word, writer) = cast<uint64_t>(reinterpret<uint32_t>(field(word))) + written_mark;
}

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
  const std::vector<Expr> fields = describe(position_of_fault(earliest)).fields();
  write_record(s.record, s.writes, s.least.block, is_fault(earliest), first_word,
               [&](const Expr& word) { return mux(word, fields); });
  start_at_zero(ImageParam(candidates), s.record.output_buffer());
  return s;
}

}  // namespace sylvite::generators
