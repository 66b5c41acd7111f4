// Holds every operator to a smooth cost over its sizes, in cuda-sim's counts.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "cuda/counted.h"

namespace sylvite_test {
namespace {

struct Cost {
  std::string call;
  double elements, slots, scratch;
  int launches;
  bool has_cublas;
};

class CudaCostSweep : public CountedTest {
 protected:
  // Of each of the operator's examples, at its usual sizes but for one.
  std::vector<Cost> costs(const Descriptor& op, std::int64_t Example::* varied, std::int64_t size) {
    Example example{.random = random_, .batch = 128, .width = 64, .depth = 64};
    example.*varied = size;
    std::vector<Cost> found;
    for (const AnyCall& call : op.examples(example)) {
      context_ = Context(GetParam());
      const Report report = report_of(call->on(context_));
      Cost& cost = found.emplace_back(Cost{.call = call->describe(),
                                           .slots = report.issue_slots(),
                                           .launches = report.launches_and_calls(),
                                           .has_cublas = !report.events("cublas").empty()});
      for (const Argument& argument : call->tensors()) cost.elements += argument.tensor.size();
      for (const Event& block : report.events("alloc")) cost.scratch += block.number("bytes");
    }
    return found;
  }

  // Tiles are powers of two, so a cliff would be just past one.
  void expect_no_cliff(std::int64_t Example::* varied, const Shape& sizes) {
    for (const Descriptor& op : every_operator()) {
      std::vector<std::vector<Cost>> all;
      for (const std::int64_t size : sizes) all.push_back(costs(op, varied, size));
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        for (std::size_t j = i + 1; j < sizes.size() && sizes[j] <= 2 * sizes[i]; ++j) {
          if (all[i].size() != all[j].size()) continue;
          for (std::size_t c = 0; c < all[i].size(); ++c) expect_alike(all[i][c], all[j][c]);
        }
      }
    }
  }

  static void expect_alike(const Cost& one, const Cost& other) {
    if (one.has_cublas || other.has_cublas) return;  // The simulator does not count its work.
    const auto [less, more] = std::minmax({one.slots / one.elements, other.slots / other.elements});
    EXPECT_LE(more, 2 * less) << one.slots << " slots for " << one.call << "\n"
                              << other.slots << " for " << other.call;
  }
};
SYLVITE_ON_BACKENDS(CudaCostSweep, std::array{kDevices[0]});

TEST_P(CudaCostSweep, NoCliffAlongTheBatch) {
  expect_no_cliff(&Example::batch, {64, 65, 128, 129, 256, 257, 512, 513});
}

TEST_P(CudaCostSweep, NoCliffAlongTheWidth) {
  expect_no_cliff(&Example::width, {16, 17, 32, 33, 64, 65, 128, 129, 256, 257});
}

TEST_P(CudaCostSweep, NoCliffAlongTheDepth) {
  expect_no_cliff(&Example::depth, {16, 17, 32, 33, 64, 65, 128, 129});
}

// A sort takes one more pass for each doubling, and a sum or scan may gain a level. Launches for
// each piece of the batch would be eight times as many.
TEST_P(CudaCostSweep, LaunchesDoNotGrowWithTheBatchAndScratchIsBounded) {
  constexpr double kCublasWorkspace = 32 << 20;
  constexpr int kMostAdded = 8;  // A call has at most two sorts or scans.
  for (const Descriptor& op : every_operator()) {
    // Its examples' batch is their length, which it takes 1024 steps at a time to bound its memory.
    const auto batch = op.name.starts_with("selective_scan") ? &Example::width : &Example::batch;
    const std::vector<Cost> usual = costs(op, batch, 1024), larger = costs(op, batch, 8192);
    for (std::size_t i = 0; i < usual.size(); ++i) {
      const Cost &before = usual[i], &after = larger[i];
      const double scratch = after.scratch - (after.has_cublas ? kCublasWorkspace : 0);
      std::printf("%-30s %2d and %2d launches, %.1f bytes of scratch for each element\n",
                  op.name.c_str(), before.launches, after.launches, scratch / after.elements);
      EXPECT_LE(after.launches, before.launches + kMostAdded) << after.call;
      // The most is for sorting an index: its row, and two keys.
      EXPECT_LE(scratch, 24 * after.elements) << after.call;
    }
  }
}

}  // namespace
}  // namespace sylvite_test
