// The first step of a product on the CPU: decides how its sums are taken, which depends on the
// shape alone. A long sum with few results is cut into parts for the threads, and a gradient's many
// small terms are computed as a batch.
#include <algorithm>
#include <utility>

#include "runtime/product/matmul.h"
#include "runtime/product/matmul_run.h"
#include "runtime/product/partial_sums.h"
#include "runtime/staging/zeros.h"

namespace sylvite::runtime {

namespace {

constexpr double kCyclesPerNanosecond = 3;
// Around each call of a kernel, and to write and then read one partial result.
constexpr double kCallCycles = 700, kPartialCycles = 0.6;

void clear_output(Worker& worker, const MatmulPlan& p) {
  Loops<1> loops = {{p.m.extent, {p.m.strides[kOut]}}, {p.n.extent, {p.n.strides[kOut]}}};
  for (const Loop<3>& loop : p.batch) loops.push_back({loop.extent, {loop.strides[kOut]}});
  write_zeros(worker, p.operands[kOut], loops);
}

double real(std::int64_t count) { return static_cast<double>(count); }

struct Costed {
  MatmulPlan plan;
  MatmulMethod method;

  [[nodiscard]] bool batches_terms() const {
    return !plan.sums.empty() && method.cycles < 4 * kCallCycles &&
           kPartialCycles * real(plan.results()) < kCallCycles / 2;
  }
  [[nodiscard]] double cycles() const {
    const double around = batches_terms() ? kPartialCycles * real(plan.results()) : kCallCycles;
    return (method.cycles + around) * real(iterations(plan.sums));
  }
};

Costed costed(const Worker& worker, const MatmulPlan& plan) {
  return {plan, choose_method(plan, worker.target.isa)};
}

// The longest of a gradient's sums may lie badly in memory.
Costed with_best_k(const Worker& worker, const MatmulPlan& plan) {
  Costed best = costed(worker, plan);
  if (plan.sums.empty()) return best;
  MatmulPlan other = plan;
  for (Loop<3>& sum : other.sums) {
    std::swap(other.k, sum);
    if (!other.k.fits_kernel()) continue;
    if (const Costed trial = costed(worker, other); trial.cycles() < best.cycles()) best = trial;
  }
  return best;
}

Loop<3>& longest_sum(MatmulPlan& p) {
  return *std::ranges::max_element(p.sums, {}, &Loop<3>::extent);
}

// `loop` is one of the plan's own.
void keep_part(MatmulPlan& p, Loop<3>& loop, std::int64_t part, std::int64_t parts) {
  const std::int64_t first = loop.extent * part / parts;
  p.operands = p.operands + loop.at(first);
  loop.extent = loop.extent * (part + 1) / parts - first;
}

// Adds the terms up a batch at a time, into a wide output.
const char* add_in_batches(Worker& worker, MatmulPlan p) {
  constexpr std::int64_t kCachedResults = 1 << 13;
  const std::int64_t terms = longest_sum(p).extent;
  const std::int64_t batches = ceil_div(terms, ceil_div(kCachedResults, p.results()));
  const char* kernel = "";
  for (std::int64_t i = 0; i < batches; ++i) {
    MatmulPlan batch = p;
    keep_part(batch, longest_sum(batch), i, batches);
    Loop<3> each_term = batch.sums.take(&longest_sum(batch));
    const PartialSums partial(worker, p, each_term.extent);
    partial.redirect(batch, 0);
    each_term.strides[kOut] = p.results();
    batch.batch.push_back(each_term);
    const MatmulMethod method = choose_method(batch, worker.target.isa);
    run_method(worker, batch, method);
    partial.add_up(worker, /*adds_to_output=*/i > 0);
    kernel = method.kernel.name;
  }
  return kernel;
}

// 1 unless the results are too few to share out, or the terms are to be batched.
std::int64_t choose_parts(Costed& c) {
  constexpr std::int64_t kMostParts = 64, kMostPartials = 1 << 18, kShortestPart = 256;
  constexpr double kCyclesInPart = 60'000;
  MatmulPlan& p = c.plan;
  const std::int64_t depth = p.k.extent * iterations(p.sums);
  const bool is_long = depth >= 8 * std::max(p.m.extent, p.n.extent) && iterations(p.batch) < 8;
  if (c.method.autoscheduled || p.operands[kA].type == i8 || !(is_long || c.batches_terms()))
    return 1;
  const std::int64_t pieces = p.sums.empty() ? p.k.extent / kShortestPart : longest_sum(p).extent;
  const auto wanted =
      static_cast<std::int64_t>(std::min(c.cycles() / kCyclesInPart, real(kMostParts)));
  const std::int64_t most =
      std::min({wanted, pieces, depth / kShortestPart, kMostPartials / p.results()});
  // A power of two comes out even on most numbers of threads.
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(most, 1))));
}

const char* multiply_in_parts(Worker& leader, const Costed& whole, std::int64_t parts) {
  const PartialSums partial(leader, whole.plan, parts);
  const char* kernel = "";
  leader.parallel_for(parts, [&](Worker& worker, std::int64_t i) {
    MatmulPlan p = whole.plan;
    keep_part(p, p.sums.empty() ? p.k : longest_sum(p), i, parts);
    partial.redirect(p, i);
    const char* name = nullptr;
    if (whole.batches_terms()) {
      name = add_in_batches(worker, p);
    } else {
      const MatmulMethod method = choose_method(p, worker.target.isa);
      run_method(worker, p, method);
      name = method.kernel.name;
    }
    if (i == 0) kernel = name;
  });
  leader.expect_work(real(parts * whole.plan.results()) * kPartialCycles / kCyclesPerNanosecond);
  partial.add_up(leader, /*adds_to_output=*/false);
  return kernel;
}

}  // namespace

void matmul_cpu(Call& call, const MatmulPlan& plan) {
  Worker& leader = call.worker();
  if (plan.k.extent == 0) {
    leader.expect_work(real(plan.results()) / 4);
    return clear_output(leader, plan);
  }

  Costed c = with_best_k(leader, plan);
  leader.expect_work(c.cycles() / kCyclesPerNanosecond);
  constexpr std::int64_t kFewestToBatch = 8;
  const std::int64_t parts = choose_parts(c);
  if (parts > 1 || (c.batches_terms() && iterations(c.plan.sums) >= kFewestToBatch)) {
    return call.report_kernel(multiply_in_parts(leader, c, parts));
  }
  call.report_kernel(c.method.kernel.name);
  run_method(leader, c.plan, c.method);
}

}  // namespace sylvite::runtime
