// The running sum on logcumsumexp's fast path. The steps are taken in small groups: a tree adds up
// the terms within each, and a compensated sum runs over the groups' totals. Only that last part is
// serial, so vectors can run along the steps just as well as across the scans.
//
// In each level of the tree, the upper half of a stretch adds the total of its lower half. Rounding
// keeps order, so a sum of terms that are not negative never steps down.
#pragma once

#include <Halide.h>

#include <functional>
#include <vector>

#include "generators/common/maths.h"

namespace sylvite::generators {

struct GroupedSum {
  using Term = std::function<Halide::Expr(const Halide::Expr& step, const Halide::Expr& lane)>;
  using Start = std::function<Rounded(const Halide::Expr& lane)>;

  // Each level of the tree may add half an ulp of error, and four are what the accuracy allows.
  static constexpr int kLargestSize = 16;

  // `size` is a power of two. `term` must give something up to the end of the last group.
  GroupedSum(const Term& term, const Halide::Expr& steps, int size, const Start& start);

  [[nodiscard]] const Halide::Func& within() const { return levels.back(); }
  [[nodiscard]] Rounded total(const Halide::Expr& of_lane) const;

  Halide::Var member{"member"}, group{"group"}, lane{"lane"}, step{"step"};
  int size;
  Halide::Expr groups;
  Halide::RDom each_group;
  std::vector<Halide::Func> levels;  // (member, group, lane), from the terms to their running sum.
  Halide::Func before{"before"};    // (lane, group): the sum of the earlier groups, and its excess.
  Halide::Func running{"running"};  // (step, lane)
};

// Reads a row of terms, (step, lane), that schedule_cpu_padded has stored. What lies past its end
// reaches only the sums past the end.
GroupedSum::Term from_padded(const Halide::Func& terms, const Halide::Expr& steps);
// There are at least GroupedSum::kLargestSize steps. The loop is compiled for each direction.
void schedule_cpu_padded(Halide::Func terms, const Halide::LoopLevel& at, const Halide::Expr& steps,
                         const Halide::Expr& reads_backwards);

// Where the steps are contiguous. The sums within groups and before them are computed at `kept`.
// `lanes` is given if that is for all the lanes.
void schedule_cpu_rows(GroupedSum& sum, const Halide::LoopLevel& kept,
                       const Halide::Expr& lanes = {});
// For the running sums, or a stage that reads them at its own (step, lane).
void schedule_cpu_in_groups(const GroupedSum& sum, Halide::Func stage,
                            const Halide::LoopLevel& each_lane);

// Where the lanes are contiguous. It takes `width` of them at a time, or else `fewest`.
// `terms` is what the sum reads, at (step, lane).
void schedule_cpu_columns(GroupedSum& sum, Halide::Func terms, const Halide::Expr& lanes, int width,
                          int fewest);

}  // namespace sylvite::generators
