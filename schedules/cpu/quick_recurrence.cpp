// Each loop is compiled for the usual strides, and once more for any. The runtime shares out the
// work.
#include "generators/recurrence/quick_recurrence.h"

#include "protocol/recurrence.h"
#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(RecurrenceColumns& s, const ImageParam& a, const ImageParam& b, int lanes,
                  Pipeline pipeline) {
  OutputImageParam values = s.output.output_buffers().front(),
                   state = s.output.output_buffers().back();
  state.dim(0).set_stride(Expr()).dim(1).set_stride(0);
  Stage steps = s.output.update().reorder(s.lane, s.each_step, s.slab);
  const Expr fills_vectors =
      values.dim(0).stride() == 1 && state.dim(0).stride() == 1 && values.dim(0).extent() >= lanes;
  Stage in_vectors =
      steps.specialize(fills_vectors).vectorize(s.lane, lanes, TailStrategy::GuardWithIf);
  for (const auto& [of_a, of_b] : {std::pair(1, 1), {0, 1}, {1, 0}}) {
    in_vectors.specialize(a.dim(0).stride() == of_a && b.dim(0).stride() == of_b);
  }
  // A thread may have only a part of each row, and a processor does not follow the jump to the
  // next.
  for (const OutputImageParam& each : {OutputImageParam(a), OutputImageParam(b), values}) {
    prefetch_streams(pipeline, each, cast<int64_t>(each.dim(1).stride()) * 2);
  }
}

void schedule_cpu(RecurrenceRows& s, const ImageParam& a, const ImageParam& b, bool gives_totals,
                  Pipeline pipeline) {
  OutputImageParam first = s.output.output_buffers().front();
  s.output.output_buffers().back().dim(1).set_stride(0);
  first.dim(0).set_stride(1);
  if (gives_totals) first.dim(1).set_stride(0);
  // All of a group's members read the state before any stores it.
  s.output.update(0).allow_race_conditions().vectorize(s.output.rvars(0).front());
  Stage groups =
      s.output.update(1).allow_race_conditions().vectorize(s.each.x).never_partition_all();
  for (Stage along : {groups.specialize(s.backwards), groups.specialize(!s.backwards)}) {
    for (const int of_a : {1, 0})
      along.specialize(a.dim(0).stride() == of_a && b.dim(0).stride() == 1);
  }
  groups.specialize_fail("there are only two directions");
  // The tree is so long that a processor reaches only the next few loads by itself.
  std::vector<OutputImageParam> streams = {a, b};
  if (!gives_totals) streams.push_back(first);
  for (const OutputImageParam& each : streams) {
    prefetch_streams(pipeline, each, cast<int64_t>(each.dim(1).stride()) * 48);
  }
  for (Func& level : s.levels) {
    level.compute_at(s.output, s.each.y)
        .store_in(MemoryType::Register)
        .bound(s.member, 0, protocol::kStepsInGroup)
        .vectorize(s.member);
  }
}

}  // namespace sylvite::generators
