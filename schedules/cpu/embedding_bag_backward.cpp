#include "generators/bag/embedding_bag_backward.h"

namespace sylvite::generators {

using namespace Halide;

// Every load is a gather, so vectors would gain nothing.
void schedule_cpu_terms(Func terms) {
  constexpr int kTermsPerTask = 1 << 14;
  terms.parallel(terms.args().front(), kTermsPerTask, TailStrategy::GuardWithIf);
}

void schedule_cpu_dots(RowReduction& s, Func dots, const OutputImageParam& table,
                       const OutputImageParam& grad_out) {
  constexpr int kEntriesPerTask = 2048;
  const Var entry = dots.args().front();
  const Var task("task");
  dots.split(entry, task, entry, kEntriesPerTask, TailStrategy::GuardWithIf)
      .parallel(task)
      .never_partition_all();
  dots.specialize(table.dim(0).stride() == 1 && grad_out.dim(0).stride() == 1);
  schedule_cpu(s, LoopLevel(dots, entry));
}

}  // namespace sylvite::generators
