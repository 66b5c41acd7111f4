#include "generators/common/row_reduction.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(RowReduction& s, const LoopLevel& each_row) {
  s.total.compute_at(each_row);
  s.partial.compute_at(each_row).store_in(MemoryType::Register).vectorize(s.lane);
  for (int update = 0; update < s.partial.num_update_definitions(); ++update) {
    s.partial.update(update).reorder(s.lane, s.partial.rvars(update).front()).vectorize(s.lane);
  }
}

}  // namespace sylvite::generators
