// Sorts a call's entries by row on CUDA, and finds where each row's begin. Every thread finds its
// own keys by searching, so there are no atomics, and nothing depends on the threads' order.
#include "generators/bag/entry_order.h"

#include <bit>
#include <vector>

#include "generators/bag/merge_sort.h"
#include "generators/common/elementwise.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/search.h"
#include "protocol/faults.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// There is one key more than entries, so that the last is always one to leave out.
class KeysGenerator : public PlainGenerator<KeysGenerator> {
 public:
  Input<Buffer<int32_t, 1>> rows{"rows"};
  Input<int> entries{"entries"};
  // An entry is left out unless its row is among these, in its bag's first `columns` columns.
  Input<bool> only_winners{"only_winners"};
  Input<Buffer<int64_t, 2>> winners{"winners"};
  Input<int> columns{"columns"};
  Input<Buffer<int64_t, 1>> owners{"owners"};
  Input<int> first_row{"first_row"};
  Output<Buffer<int64_t, 1>> keys{"keys"};

  void generate() {
    const Var entry("entry");
    const Expr row = select(entry < entries, clamped_read(rows, {entry}), protocol::kSkipped);
    const RDom column(0, select(only_winners, columns, 0));
    const Expr bag = cast<int32_t>(clamped_read(owners, {entry}));
    Func wins("wins");
    wins(entry) = !only_winners;
    wins(entry) =
        wins(entry) || clamped_read(winners, {column, bag}) == cast<int64_t>(row) + first_row;

    const Expr is_fault = row < protocol::kOutsideWindow;
    const Expr high = select(is_fault || (row >= 0 && wins(entry)), row, Int(32).max());
    keys(entry) = (cast<int64_t>(high) << 32) | cast<int64_t>(entry);
    start_at_zero(rows, winners, owners, keys);
    allow_any_strides(winners);
    schedule_cuda_elementwise(keys);
  }
};

// Sorts each tile_rows keys, in one block's shared memory.
class TilesGenerator : public PlainGenerator<TilesGenerator> {
 public:
  Input<Buffer<int64_t, 1>> keys{"keys"};
  Output<Buffer<int64_t, 1>> runs{"runs"};

  void generate() {
    const Var k("k"), tile("tile");
    std::vector<Expr> own(kKeysInThread);
    for (int i = 0; i < kKeysInThread; ++i) {
      const Expr at = tile * tile_rows + k / kKeysInThread * kKeysInThread + i;
      const Expr last = keys.dim(0).max();
      own[i] = select(at <= last, keys(min(at, last)), Int(64).max());
    }
    Func of_threads("of_threads");
    of_threads(k, tile) = mux(k % kKeysInThread, sorted_by_network(own));

    std::vector<Merge> merges;
    Func sorted = of_threads;
    for (int bits = std::countr_zero(unsigned{kKeysInThread}); 1 << bits < tile_rows; ++bits) {
      const auto read = [&](const Expr& at) { return sorted(at, tile); };
      sorted = merges.emplace_back(merge_pairs(read, int{tile_rows}, bits, {k, tile})).merged;
    }
    runs(k) = sorted(k % tile_rows, k / tile_rows);
    start_at_zero(keys, runs);
    schedule_cuda_tiles(of_threads, merges, runs, tile_rows);
  }
};

class MergeGenerator : public PlainGenerator<MergeGenerator> {
 public:
  Input<Buffer<int64_t, 1>> runs{"runs"};
  Input<int> run_bits{"run_bits", 3, 3, 30};
  Output<Buffer<int64_t, 1>> merged{"merged"};

  void generate() {
    Merge stages = merge_pairs([&](const Expr& at) { return runs(at); }, runs.dim(0).extent(),
                               run_bits, {Var("k")});
    merged = stages.merged;
    start_at_zero(runs, merged);
    schedule_cuda(stages);
  }
};

// One pass towards the running count of distinct rows: it adds tile_rows counts, `step` apart. The
// first pass has a step of 1, and takes the keys.
class CountGenerator : public PlainGenerator<CountGenerator> {
 public:
  Input<Buffer<int64_t, 1>> input{"input"};
  Input<int> step{"step"};
  Output<Buffer<int64_t, 1>> counts{"counts"};

  void generate() {
    const Var k("k");
    const RDom back(0, tile_rows);
    const Expr from = k - cast<int64_t>(step) * back;
    const Expr at = unsafe_promise_clamped(cast<int32_t>(max(from, 0)), 0, input.dim(0).max());
    const Expr is_new = row_of(input(at)) >= 0 && starts_row(input, at);
    counts(k) = sum(select(from < 0, 0, only_if(step == 1, cast<int64_t>(is_new), input(at))));
    start_at_zero(input, counts);
    schedule_cuda_elementwise(counts);
  }
};

// Where group i begins: at the first of `sorted` that is at least i * scale + bias.
class GroupsGenerator : public PlainGenerator<GroupsGenerator> {
 public:
  Input<Buffer<int64_t, 1>> sorted{"sorted"};
  Input<int64_t> scale{"scale"};
  Input<int64_t> bias{"bias"};
  Output<Buffer<int32_t, 1>> bounds{"bounds"};

  void generate() {
    const Var i("i");
    const Expr last = sorted.dim(0).max();
    bounds(i) = count_while({i}, last, last,
                            [&](const Expr& k) { return sorted(k) < i * scale + bias; })(i);
    start_at_zero(sorted, bounds);
    schedule_cuda_elementwise(bounds);
  }
};

// A sparse gradient's rows, and how many there are.
class DistinctGenerator : public PlainGenerator<DistinctGenerator> {
 public:
  Input<Buffer<int64_t, 1>> keys{"keys"};
  Input<Buffer<int64_t, 1>> counts{"counts"};
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<bool> gives_count{"gives_count"};
  Output<Buffer<int64_t, 1>> output{"output"};

  void generate() {
    const Var i("i");
    output(i) = only_if(gives_count, counts(counts.dim(0).max()) - 1,
                        row_of(clamped_read(keys, {bounds(i)})));
    start_at_zero(keys, counts, bounds, output);
    allow_any_strides(output);
    schedule_cuda_elementwise(output);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::KeysGenerator, entry_keys)
HALIDE_REGISTER_GENERATOR(sylvite::generators::TilesGenerator, entry_tiles)
HALIDE_REGISTER_GENERATOR(sylvite::generators::MergeGenerator, entry_merge)
HALIDE_REGISTER_GENERATOR(sylvite::generators::CountGenerator, entry_count)
HALIDE_REGISTER_GENERATOR(sylvite::generators::GroupsGenerator, entry_groups)
HALIDE_REGISTER_GENERATOR(sylvite::generators::DistinctGenerator, entry_distinct)
