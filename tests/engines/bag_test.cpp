// Stages that follow the bag engine, on its own schedules. Values are small whole numbers, so every
// result is exact.
#include <vector>

#include "generators/common/kernel_generator.h"
#include "jit.h"
#include "plain_bags.h"

namespace sylvite::generators {
namespace {

using namespace Halide;

constexpr int kRows = 11;
constexpr int kBags = 5;
constexpr int kCudaLanes = 4;
const std::vector<int> kBounds = {0, 3, 3, 10, 11, 24};

float element(int column, int row) { return static_cast<float>((column * 7 + row * 3) % 13 - 6); }
int row_of(int entry) { return entry * 5 % kRows; }
float old_value(int column, int row) { return static_cast<float>(column + 100 * row); }

float pooled(int column, int bag) {
  float sum = 0;
  for (int entry = kBounds[bag]; entry < kBounds[bag + 1]; ++entry)
    sum += element(column, row_of(entry));
  return sum;
}

// On CUDA a consumer's columns come in vectors, so it has the dimensions (lane, vector, row,
// table).
class AfterTheBag : public JitTest {
 protected:
  [[nodiscard]] Expr column() const {
    return on_cuda() ? vector_ * kCudaLanes + lane_ : Expr(lane_);
  }
  template <class Loop, class Each>
  [[nodiscard]] std::vector<Loop> at(const Each& row) const {
    if (on_cuda()) return {lane_, vector_, row, table_};
    return {lane_, row};
  }

  static std::vector<int> widths() {
    if (on_cuda()) return {4, 20, 1028};
    return {1, 2, 3, 7, 16, 20, 33, 1030};
  }

  static Buffer<float> as_consumer_has_it(const Buffer<float>& matrix) {
    if (!on_cuda()) return matrix;
    return Buffer<float>(matrix.data(), kCudaLanes, matrix.width() / kCudaLanes, matrix.height(),
                         1);
  }

  Pipeline schedule(const Consumer& consumer) {
    Pipeline pipeline(consumer.func);
    start_at_zero(inputs_.table, inputs_.indices, consumer.func.output_buffer());
    if (on_cuda()) {
      consumer.func.output_buffer().dim(0).set_extent(kCudaLanes);
      schedule_cuda(stages_, consumer, {.lanes = kCudaLanes}, pipeline);
    } else {
      const Tile tile{.rows = 1, .vectors = 2, .lanes = 8};
      schedule_cpu(stages_, consumer, tile);
      prefetch_ahead(stages_, inputs_.table, inputs_.indices, 16, pipeline);
    }
    return pipeline;
  }

  // Runs on a matrix of old values, which `alias` also reads if it is given.
  Buffer<float> run(Pipeline& pipeline, int width, int rows, ImageParam* alias = nullptr) {
    inputs_.table.set(Buffer<float>(width, kRows).fill(element));
    inputs_.indices.set(Buffer<int>(kBounds.back() + protocol::kIndexRoom).fill(row_of));
    inputs_.bounds.set(Buffer<int>(kBags + 1).fill([](int bag) { return kBounds[bag]; }));
    const Buffer<float> matrix = Buffer<float>(width, rows).fill(old_value);
    Buffer<float> out = as_consumer_has_it(matrix);
    out.set_host_dirty();
    if (alias != nullptr) alias->set(out);
    try {
      pipeline.realize(out, target());
    } catch (const Error& error) {  // GoogleTest would not print it.
      ADD_FAILURE() << error.what();
    }
    out.copy_to_host();
    return matrix;
  }

  Var lane_{"x"}, vector_{"vector"}, row_{"row"}, table_{"which_table"};
  PlainBags inputs_;
  EmbeddingBag stages_ = inputs_.stages(Pooling::sum, on_cuda() ? 4 : 1);
  Func out_{"out"};
};

TEST_P(AfterTheBag, AReluReadsEachFinishedBag) {
  out_(at<Var>(row_)) = max(stages_.pooled(column(), row_), 0);
  Pipeline pipeline = schedule(Consumer::of(out_));
  for (const int width : widths()) {
    const Buffer<float> out = run(pipeline, width, kBags);
    out.for_each_element([&](int x, int bag) {
      ASSERT_EQ(out(x, bag), std::max(pooled(x, bag), 0.0F)) << x << " of " << width;
    });
  }
}

TEST_P(AfterTheBag, AStageThatOverwritesItsInputStepsEachColumnOnce) {
  ImageParam old(Float(32), on_cuda() ? 4 : 2, "old");
  start_at_zero(old);
  out_(at<Var>(row_)) = old(at<Var>(row_)) - 2 * stages_.pooled(column(), row_);
  Pipeline pipeline = schedule(Consumer::of(out_));
  for (const int width : widths()) {
    const Buffer<float> out = run(pipeline, width, kBags, &old);
    out.for_each_element([&](int x, int bag) {
      ASSERT_EQ(out(x, bag), old_value(x, bag) - 2 * pooled(x, bag)) << x << " of " << width;
    });
  }
}

// As an optimiser's step: each bag is the gradient of one row, here every other one.
TEST_P(AfterTheBag, AnUpdateStepsEachColumnOfTheNamedRowsOnce) {
  ImageParam named(Int(32), 1, "named_rows");
  named.set(Buffer<int>(kBags).fill([](int bag) { return 2 * bag + 1; }));
  const RDom bag(0, named.width(), "each_bag");
  out_(at<Var>(row_)) = undef<float>();
  const Expr row = clamp(named(bag), 0, 2 * kBags - 1);
  out_(at<Expr>(row)) -= 2 * stages_.pooled(column(), bag);
  Pipeline pipeline = schedule(Consumer::updating(out_, at<VarOrRVar>(bag.x)));
  for (const int width : widths()) {
    const Buffer<float> out = run(pipeline, width, 2 * kBags);
    out.for_each_element([&](int x, int y) {
      const float step = y % 2 == 1 ? 2 * pooled(x, y / 2) : 0;
      ASSERT_EQ(out(x, y), old_value(x, y) - step) << x << " of " << width;
    });
  }
}

SYLVITE_ON_CPU_AND_CUDA(AfterTheBag);

}  // namespace
}  // namespace sylvite::generators
