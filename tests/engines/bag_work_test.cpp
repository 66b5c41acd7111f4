// The bag algorithm is written as a loop over all entries with a condition, and relies on Halide
// to trim it to one bag's. If that ever fails it fails silently, so these count the iterations.
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <string>

#include "plain_bags.h"
#include "schedules/passes/accesses.h"
#include "schedules/passes/pass.h"

namespace sylvite::generators {
namespace {

using namespace Halide;
using namespace Halide::Internal;

constexpr Tile kTile{.rows = 1, .vectors = 2, .lanes = 8};

std::int64_t iterations = 0;

int count_iteration() { return static_cast<int>(++iterations); }

// Traced loads would not show a loop that runs and finds its condition false.
void count_loops_that_read(Pipeline& pipeline, const ImageParam& table) {
  pipeline.set_jit_externs({{"count_iteration", JITExtern(count_iteration)}});
  add_loop_pass(pipeline, "count", [=](const For& loop, const Facts&) {
    if (Accesses(loop.body).loads_of(table.name()).empty()) return Stmt();
    const Stmt count = Evaluate::make(Call::make(Int(32), "count_iteration", {}, Call::Extern));
    return with_body(loop, Block::make(count, loop.body));
  });
}

class BagWork : public testing::TestWithParam<Pooling> {};

TEST_P(BagWork, IsOneIterationForEachEntry) {
  PlainBags inputs;
  auto& [table, indices, weights, bounds] = inputs;
  EmbeddingBag stages = inputs.stages(GetParam());
  Pipeline pipeline(stages.pooled);
  schedule_cpu(stages, Consumer::of(stages.pooled), kTile);
  count_loops_that_read(pipeline, table);
  const Target target = get_host_target().with_feature(Target::LargeBuffers);

  constexpr int kLength = 7;
  for (const int bags : {10, 100, 1000}) {
    table.set(Buffer<float>(kTile.columns(), 3).fill(1.0F));
    indices.set(Buffer<int>(bags * kLength).fill(2));
    weights.set(Buffer<float>(bags * kLength).fill(1.0F));
    bounds.set(Buffer<int>(bags + 1).fill([](int bag) { return bag * kLength; }));
    iterations = 0;
    pipeline.realize({kTile.columns(), bags}, target);
    EXPECT_EQ(iterations, bags * kLength);
  }
}

std::string name_of(const testing::TestParamInfo<Pooling>& pooling) {
  return std::array{"sum", "weighted", "max", "argmax"}.at(pooling.index);
}

INSTANTIATE_TEST_SUITE_P(Each, BagWork,
                         testing::Values(Pooling::sum, Pooling::weighted, Pooling::max,
                                         Pooling::argmax),
                         name_of);

}  // namespace
}  // namespace sylvite::generators
