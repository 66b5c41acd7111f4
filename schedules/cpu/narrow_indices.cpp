#include "generators/bag/narrow_indices.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(Narrowing& s, Func rows, Func largest) {
  rows.vectorize(s.entry, Narrowing::kLanes, TailStrategy::ShiftInwards);
  s.partial.compute_root().store_in(MemoryType::Register).vectorize(s.entry);
  s.partial.update().reorder(s.entry, s.each_vector).vectorize(s.entry);
  // `atomic` only lets Halide reduce across the lanes: no other thread touches this.
  largest.update().atomic().vectorize(s.each_lane);
}

}  // namespace sylvite::generators
