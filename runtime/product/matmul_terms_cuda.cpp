// The gradient of a broadcast operand is a sum of products, its terms. A launch for each would
// leave a GPU idle, so they become one product, in whichever way needs less scratch: a batch whose
// results are then added up, or one long sum over copies of the operands.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "runtime/product/matmul.h"
#include "runtime/staging/stand_in.h"
#include "tables/matmul_totals.h"

namespace sylvite::runtime {

namespace {

// More terms than fit this are taken in turns, each of which keeps a GPU busy for a long time.
constexpr double kMostScratchBytes = 64 << 20;
// Up to this many terms, one thread adds them all.
constexpr std::int64_t kLongestRun = 32;

// Of the loops to sum over, k becomes the longest along which a BLAS can take both operands.
void choose_depth(MatmulPlan& p) {
  p.sums.push_back(p.k);
  p.sums = collapse(p.sums, kB);  // The plan ordered them by a's strides, which may all be 0.
  const auto merit = [&](const Loop<3>& k) {
    return std::pair(is_blas_matrix(k, p.m, kA) + is_blas_matrix(p.n, k, kB), k.extent);
  };
  p.k = p.sums.take(std::ranges::max_element(p.sums, {}, merit));
}

double bytes_for_batch(const MatmulPlan& p) {
  return static_cast<double>(iterations(p.sums)) * static_cast<double>(p.results()) *
         static_cast<double>(accumulator_for(p.operands[kOut].type).bytes());
}

double bytes_for_long_sum(const MatmulPlan& p) {
  return static_cast<double>(iterations(p.sums)) * static_cast<double>(p.k.extent) *
         static_cast<double>((p.m.extent + p.n.extent) * iterations(p.batch)) *
         static_cast<double>(p.operands[kA].type.bytes());
}

LoopPointers<3> loops_of_output(MatmulPlan& p) {
  LoopPointers<3> loops{&p.n, &p.m};
  for (Loop<3>& loop : p.batch) loops.push_back(&loop);
  return loops;
}

// Results of products, densely in scratch, in the order of the output.
class Partials {
 public:
  // Points the plan's output at the scratch, and makes a batch of its `sums`.
  Partials(Worker& worker, MatmulPlan& p)
      : worker_(worker),
        out_(p.operands[kOut]),
        results_(p.results()),
        terms_(iterations(p.sums)),
        storage_(worker.scratch, accumulator_for(out_.type), results_ * terms_) {
    LoopPointers<3> loops = loops_of_output(p);
    std::ranges::sort(loops, {}, [](const Loop<3>* loop) { return std::abs(loop->strides[kOut]); });
    std::int64_t count = 1;
    for (Loop<3>* const loop : loops) {
      to_out_.push_back({loop->extent, {count, loop->strides[kOut]}});
      loop->strides[kOut] = std::exchange(count, count * loop->extent);
    }
    for (Loop<3> loop : std::exchange(p.sums, {})) {
      loop.strides[kOut] = std::exchange(count, count * loop.extent);
      p.batch.push_back(loop);
    }
    p.batch = collapse(p.batch);
    p.operands[kOut] = storage_;
  }

  // Many terms take two launches, so that no thread has more than the root of their number.
  void add_up(bool adds_to_output) const {
    if (terms_ <= kLongestRun) return add_to_output(storage_, terms_, adds_to_output);
    const auto length = static_cast<std::int64_t>(std::ceil(std::sqrt(terms_)));
    const std::int64_t runs = ceil_div(terms_, length);
    const Lease of_runs(worker_.scratch, storage_.type, runs * results_);
    launch(storage_, of_runs, {results_, {1, 1}}, {runs, {length * results_, results_}}, terms_,
           length, false);
    add_to_output(of_runs, runs, adds_to_output);
  }

 private:
  void add_to_output(Elements terms, std::int64_t count, bool adds) const {
    Loops<2> rest = collapse(to_out_);
    const Loop<2> x = take_loop(rest, [](const Loop<2>& loop) { return loop.fits_kernel(); });
    const Loop<2> y = take_longest(rest, kMaxTiledExtent / x.extent);
    for (std::int64_t i = 0; i < iterations(rest); ++i) {
      const Offsets<2> at = offsets_at(rest, i);
      launch(terms + at[0], out_ + at[1], x, y, count, 0, adds);
    }
  }

  // With a `run`, each y has that many of the terms. Otherwise it has them all.
  void launch(Elements terms, Elements sums, const Loop<2>& x, const Loop<2>& y, std::int64_t count,
              std::int64_t run, bool adds) const {
    const auto& kernel = find_kernel(matmul_totals_kernels, worker_.target,
                                     {.input = terms.type, .output = sums.type});
    const Axis each_term{run > 0 ? run : count, count > 1 ? results_ : 0};
    worker_.run(
        kernel.run,
        KernelBuffer(terms, {{x.extent, x.strides[0]}, {y.extent, y.strides[0]}, each_term}),
        static_cast<int>(count), static_cast<int>(run), adds,
        KernelBuffer(sums, {{x.extent, x.strides[1]}, {y.extent, y.strides[1]}}));
  }

  Worker& worker_;
  Elements out_;
  std::int64_t results_, terms_;
  Lease storage_;
  Loops<2> to_out_;
};

// Copies of both operands, along whose k the terms follow one another.
class LongSum {
 public:
  LongSum(Worker& worker, MatmulPlan& p) : a_(copy(worker, p, kA)), b_(copy(worker, p, kB)) {
    p.k.extent *= iterations(std::exchange(p.sums, {}));
  }

 private:
  static StandIn copy(Worker& worker, MatmulPlan& p, MatmulOperand t) {
    Loop<3>& kept = t == kA ? p.m : p.n;
    const bool leads = kept.strides[t] == 1;
    LoopPointers<3> loops;
    if (leads) loops.push_back(&kept);
    loops.push_back(&p.k);
    for (Loop<3>& loop : p.sums) loops.push_back(&loop);
    if (!leads) loops.push_back(&kept);
    const int expanded = loops.size();
    for (Loop<3>& loop : p.batch) loops.push_back(&loop);
    return {worker, StandIn::For::input, p.operands[t], t, loops, p.operands[t].type, expanded};
  }

  StandIn a_, b_;
};

bool takes_turns(const MatmulPlan& p) {
  return iterations(p.sums) > 1 &&
         std::min(bytes_for_batch(p), bytes_for_long_sum(p)) > kMostScratchBytes;
}

void add_terms(Call& call, MatmulPlan p, bool adds, bool allow_tf32) {
  if (takes_turns(p)) {
    const double share = kMostScratchBytes / std::min(bytes_for_batch(p), bytes_for_long_sum(p));
    const Loop<3> all = p.sums.take(&p.sums.back());
    const std::int64_t step = std::max<std::int64_t>(
        static_cast<std::int64_t>(static_cast<double>(all.extent) * share), 1);
    for (std::int64_t first = 0; first < all.extent; first += step) {
      MatmulPlan turn = p;
      turn.operands = p.operands + all.at(first);
      const std::int64_t count = std::min(step, all.extent - first);
      if (count > 1) turn.sums.push_back({count, all.strides});
      add_terms(call, turn, adds || first > 0, allow_tf32);
    }
    return;
  }

  std::optional<LongSum> copies;
  if (!p.sums.empty() && bytes_for_long_sum(p) < bytes_for_batch(p))
    copies.emplace(call.worker(), p);
  if (p.sums.empty() && !adds) return multiply(call, p, allow_tf32);
  const Partials partials(call.worker(), p);
  multiply(call, p, allow_tf32);
  partials.add_up(adds);
}

}  // namespace

void sum_terms_on_cuda(Call& call, MatmulPlan plan, bool allow_tf32) {
  choose_depth(plan);
  // Between turns the sums pass through the output, so it must be wide.
  std::optional<StandIn> wide;
  if (takes_turns(plan) && plan.operands[kOut].type.bits == 16) {
    wide.emplace(call.worker(), StandIn::For::output, plan.operands[kOut], kOut,
                 loops_of_output(plan));
  }
  add_terms(call, plan, false, allow_tf32);
  if (wide) wide->write_back(call.worker());
}

}  // namespace sylvite::runtime
