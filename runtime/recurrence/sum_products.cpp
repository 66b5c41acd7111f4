// A kernel adds up a short run of terms along one loop. A longer sum takes several passes, each on
// the partial sums of the one before, which keeps it accurate and gives every thread some work.
#include "runtime/recurrence/sum_products.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "runtime/dispatch/kernel.h"
#include "runtime/workers/scratch.h"
#include "tables/sum_products.h"

namespace sylvite::runtime {

namespace {

constexpr int kTerms = 0, kFactors = 1, kSums = 2;
constexpr std::int64_t kLongestRun = 64;

// `p.loops` has none that is summed over.
void sum_run(Worker& worker, const Products& p, const Loop<3>& run) {
  if (!run.fits_kernel()) {
    Products one = p;
    for (std::int64_t i = 0; i < run.extent; ++i, one.adds = true) {
      one.tensors = p.tensors + run.at(i);
      sum_run(worker, one, Loop<3>::once());
    }
    return;
  }
  Loops<3> rest = collapse(p.loops, run.extent == 0 ? kSums : kTerms);
  std::int64_t room = kMaxEntries;  // A kernel counts its tasks, or threads, in int32.
  const auto take = [&](std::int64_t least) {
    const Loop<3> taken = take_loop(rest, [&](const Loop<3>& loop) {
      return loop.fits_kernel() && loop.extent >= least && loop.extent <= room;
    });
    room /= taken.extent;
    return taken;
  };
  // A long loop that gathers is quicker than one of a few neighbours.
  constexpr std::int64_t kFewestInRow = 5, kTermsInTask = 1 << 14;
  Loop<3> x = take(kFewestInRow);
  if (x.extent == 1) x = take(1);
  const Loop<3> y = worker.on_cuda() ? take_longest(rest, room) : take(1);
  constexpr std::int64_t kTallestGrid = 65535;
  const Loop<3> z = worker.on_cuda() ? take_longest(rest, kTallestGrid) : take(1);
  const std::int64_t terms = std::max<std::int64_t>(run.extent, 1);
  const std::int64_t in_strip = std::min<std::int64_t>(x.extent, protocol::kSumsInStrip) * terms;

  const auto& kernel =
      find_kernel(sum_products_kernels, worker.target,
                  {.input = p.tensors[kFactors].type, .output = p.tensors[kSums].type});
  for (std::int64_t i = 0, count = iterations(rest); i < count; ++i) {
    const std::array<Elements, 3> at = p.tensors + offsets_at(rest, i);
    const auto along = [](const Loop<3>& loop, int t) {
      return Axis{loop.extent, loop.strides[t]};
    };
    const auto input = [&](int t) {
      return KernelBuffer(at[t], {along(x, t), along(y, t), along(z, t), {terms, run.strides[t]}});
    };
    worker.run(kernel.run, input(kTerms), input(kFactors), static_cast<int>(run.extent),
               static_cast<int>(p.factor), p.adds,
               static_cast<int>(ceil_div(kTermsInTask, in_strip)),
               KernelBuffer(at[kSums], {along(x, kSums), along(y, kSums), along(z, kSums)}));
  }
}

// Adds up runs of the loop `summed`, which `p.loops` lacks, and then goes on with those sums.
void sum_in_parts(Worker& worker, const Products& p, const Loop<3>& summed) {
  // Along contiguous terms a run takes every so many, so that vectors go across the runs.
  constexpr std::int64_t kFewestRuns = 16;
  const bool interleaves = summed.strides[kTerms] == 1 && summed.extent >= 4 * kFewestRuns;
  // Where two passes will not do, longer runs leave room for the third one's scratch.
  const std::int64_t longest =
      summed.extent > kLongestRun * kLongestRun ? 2 * kLongestRun : kLongestRun;
  const std::int64_t length = std::min(longest, summed.extent / (interleaves ? kFewestRuns : 1));
  const std::int64_t whole = summed.extent / length, runs = ceil_div(summed.extent, length);

  Products first{p.tensors, p.loops, p.factor};
  Loop<3> each_run{runs, summed.at(interleaves ? 1 : length)};
  Loops<2> second;
  std::int64_t count = 1;
  const auto place = [&](Loop<3>& loop) {
    second.push_back({loop.extent, {count, loop.strides[kSums]}});
    loop.strides[kSums] = count;
    count *= loop.extent;
  };
  if (interleaves) place(each_run);
  std::ranges::for_each(first.loops, place);
  if (!interleaves) place(each_run);
  const Lease partial(worker.scratch, p.tensors[kTerms].type, count);
  first.tensors[kSums] = partial;

  if (whole < runs) {
    Products last = first;
    last.tensors = first.tensors + summed.at(whole * length);
    last.tensors[kSums] = partial + whole * each_run.strides[kSums];
    sum_run(worker, last, {summed.extent - whole * length, summed.strides});
  }
  first.loops.push_back({whole, each_run.strides});
  sum_run(worker, first, {length, summed.at(interleaves ? whole : 1)});
  sum_terms(worker, partial, p.tensors[kSums], second, p.adds);
}

}  // namespace

void sum_products(Worker& worker, Products p) {
  const auto is_summed = [](const Loop<3>& loop) { return loop.strides[kSums] == 0; };
  if (iterations(p.loops) == 0) {
    Loops<3> kept;
    for (const Loop<3>& loop : p.loops) {
      if (!is_summed(loop)) kept.push_back({loop.extent, {0, 0, loop.strides[kSums]}});
    }
    // A kernel refuses a buffer that is null or unaligned, though it will read no term.
    const DType wide = accumulator_for(p.tensors[kSums].type);
    const auto address = reinterpret_cast<std::uintptr_t>(p.tensors[kSums].data);
    const Elements unread{p.tensors[kSums].data - address % wide.bytes(), wide};
    return sum_run(worker, {{unread, unread, p.tensors[kSums]}, kept, p.factor, p.adds}, {0, {}});
  }

  // The kernel's vectors want strides of +1, and a loop may run either way.
  for (Loop<3>& loop : p.loops) {
    if (loop.strides[kTerms] >= 0) continue;
    p.tensors = p.tensors + loop.at(loop.extent - 1);
    loop.strides = loop.at(-1);
  }
  p.loops = collapse(p.loops, kTerms);
  const auto terms_in = [&](const Loop<3>& loop) { return is_summed(loop) ? loop.extent : 0; };
  const Loop<3>* const longest = std::ranges::max_element(p.loops, {}, terms_in);
  if (longest == p.loops.end() || !is_summed(*longest)) return sum_run(worker, p, Loop<3>::once());

  const Loop<3> summed = p.loops.take(longest);
  // One term at a time would round a 16-bit sum each time.
  const bool is_one_run = summed.extent < kLongestRun && std::ranges::none_of(p.loops, is_summed) &&
                          (summed.fits_kernel() || p.tensors[kSums].type.bits > 16);
  (is_one_run ? sum_run : sum_in_parts)(worker, p, summed);
}

void sum_terms(Worker& worker, Elements terms, Elements sums, const Loops<2>& loops, bool adds) {
  Products products{{terms, terms, sums}, {}, Factor::unused, adds};
  for (const auto& [extent, strides] : loops) {
    products.loops.push_back({extent, {strides[0], strides[0], strides[1]}});
  }
  sum_products(worker, products);
}

void write_empty_sums(Worker& worker, Elements sums, const Loops<1>& loops) {
  if (sums.data == nullptr) return;
  Loops<2> with_no_terms = {{0, {}}};
  for (const auto& [extent, strides] : loops) with_no_terms.push_back({extent, {0, strides[0]}});
  sum_terms(worker, sums, sums, with_no_terms);
}

void write_empty_sums(Worker& worker, const Tensor& sums) {
  Loops<1> loops;
  for (int d = 0; d < sums.rank(); ++d) loops.push_back({sums.sizes[d], {sums.strides[d]}});
  write_empty_sums(worker, sums.elements(), loops);
}

}  // namespace sylvite::runtime
