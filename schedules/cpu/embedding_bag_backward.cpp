#include "generators/bag/embedding_bag_backward.h"

#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;

// Every load is a gather, so vectors would gain nothing.
void schedule_cpu_terms(Func terms) {
  constexpr int kTermsPerTask = 1 << 14;
  terms.parallel(terms.args().front(), kTermsPerTask, TailStrategy::GuardWithIf);
}

void schedule_cpu_dots(RowReduction& s, Func dots, const Expr& is_narrow,
                       const OutputImageParam& table, const OutputImageParam& grad_out,
                       const OutputImageParam& rows, Pipeline pipeline) {
  constexpr int kEntriesPerTask = 2048, kPrefetchDistance = 12;
  const Var entry = dots.args().front();
  const Var task("task");
  dots.split(entry, task, entry, kEntriesPerTask, TailStrategy::GuardWithIf)
      .parallel(task)
      .never_partition_all();
  dots.specialize(is_narrow);
  dots.specialize(table.dim(0).stride() == 1 && grad_out.dim(0).stride() == 1);
  schedule_cpu(s, LoopLevel(dots, entry));
  prefetch_whole_rows(pipeline, {entry.name(), table, rows, kPrefetchDistance});
}

// Threads take their own columns, so each sum is added up in the order of the bags.
void schedule_cpu_scatter(Func sums) {
  constexpr int kColumnsPerTask = 16;
  const Var column = sums.args().front();
  const Var task("task");
  sums.update()
      .split(column, task, column, kColumnsPerTask, TailStrategy::GuardWithIf)
      .reorder(column, sums.rvars().front(), task)
      .parallel(task)
      .never_partition_all();
}

}  // namespace sylvite::generators
