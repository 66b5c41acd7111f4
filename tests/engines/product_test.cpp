// Stages that follow the product engine, on each of its schedules. Values are small whole numbers,
// so every result is exact.
#include <array>
#include <functional>
#include <string>

#include "generators/common/kernel_generator.h"
#include "generators/product/matmul.h"
#include "generators/product/panels.h"
#include "jit.h"

namespace sylvite::generators {
namespace {

using namespace Halide;

constexpr Tile kTile{.rows = 4, .vectors = 2, .lanes = 8};
constexpr int kBatch = 2;

struct Sizes {
  int n, m, k;
};
constexpr std::array<Sizes, 4> kSizes = {{{1, 1, 16}, {20, 7, 37}, {32, 8, 16}, {70, 67, 21}}};

int a_at(int k, int m, int batch, int /*outer*/) { return (k * 3 + m * 5 + batch) % 7 - 3; }
int b_at(int n, int k, int batch, int /*outer*/) { return (n * 7 + k * 2 + batch) % 9 - 4; }
int old_at(int n, int m, int batch, int /*outer*/) { return n + 3 * m - batch; }

float product_at(int n, int m, int batch, int depth) {
  int sum = 0;
  for (int k = 0; k < depth; ++k) sum += a_at(k, m, batch, 0) * b_at(n, k, batch, 0);
  return static_cast<float>(sum);
}

template <class T>
Buffer<> filled(int width, int height, int (*at)(int, int, int, int), bool transposed = false) {
  Buffer<T> buffer(std::vector{width, height, kBatch, 1},
                   std::vector{transposed ? 1 : 0, transposed ? 0 : 1, 2, 3});
  return buffer.fill(
      [&](int x, int y, int batch, int outer) { return static_cast<T>(at(x, y, batch, outer)); });
}

// The product on one schedule, with the operands that this needs.
class Product {
 public:
  explicit Product(std::string method)
      : method_(std::move(method)),
        group_(method_ == "pairs" ? 2 : 1),
        a_(group_ > 1 ? Int(8) : Float(32), 4, "a"),
        b_(a_.type(), 4, "b"),
        panels_(panel_type(a_.type(), group_, get_host_target()), 6, "panels") {
    start_at_zero(a_, b_);
    allow_any_strides(b_);
    constrain_panels(panels_, kTile.columns(), group_);
    const Expr depth = a_.width();
    const Func nothing = lambda(x_, y_, batch_, outer_, cast(accumulator_for(a_.type()), 0));
    whole_a_ = with_zeros_around(a_);
    whole_b_ = with_zeros_around(b_);
    if (method_ == "pairs") {
      rows_ = in_groups(a_, nothing, group_, get_host_target());
      stages = matmul_by_panels(rows_.a, read_panels(panels_, group_), kTile.columns(),
                                rows_.addend, rows_.depth);
    } else if (method_ == "packed") {
      stages =
          matmul_by_panels(whole_a_, read_panels(panels_, group_), kTile.columns(), nothing, depth);
    } else {
      stages = matmul(whole_a_, whole_b_, nothing, (depth + 15) / 16 * 16);
    }
  }

  Pipeline schedule(const Consumer& out) {
    Pipeline pipeline(out.func);
    start_at_zero(out.func.output_buffer());
    if (method_ == "packed") schedule_cpu_packed(stages, out, kTile);
    if (method_ == "pairs") schedule_cpu_groups(stages, rows_, out, a_, kTile);
    if (method_ == "streaming") schedule_cpu_streaming(stages, out, kTile);
    if (method_ == "dot") schedule_cpu_dot(stages, out, kTile);
    if (method_ == "tiled")
      schedule_cuda_tiled(stages, out, whole_a_, whole_b_, a_, b_, {.side = 32});
    if (method_ == "direct") schedule_cuda_direct(stages, out, 4, 4, pipeline);
    return pipeline;
  }

  void set_operands(Sizes size, const Target& target) {
    const auto fill = group_ > 1 ? filled<std::int8_t> : filled<float>;
    a_.set(fill(size.k, size.m, a_at, false));
    b_.set(fill(size.n, size.k, b_at, size.k % 2 == 1));
    if (method_ == "packed" || method_ == "pairs") pack(size, target);
  }

  Matmul stages;

 private:
  [[nodiscard]] Func with_zeros_around(const ImageParam& operand) const {
    const Expr inside = x_ < operand.width() && y_ < operand.height();
    return lambda(x_, y_, batch_, outer_,
                  select(inside, clamped_read(operand, {x_, y_, batch_, outer_}), 0));
  }

  void pack(Sizes size, const Target& target) {
    if (!packing_.defined()) {
      Panels p = in_panels(b_, vectors_ * kTile.lanes, group_, target);
      packing_ = Pipeline(p.packed);
      constrain_panels(p.packed.output_buffer(), vectors_ * kTile.lanes, group_);
      schedule_cpu(p, b_, vectors_, kTile.lanes, packing_);
    }
    const int width = kTile.columns();
    panels_.set(packing_.realize(
        {group_, width, (size.k + group_ - 1) / group_, (size.n + width - 1) / width, kBatch, 1},
        target));
  }

  std::string method_;
  int group_;
  ImageParam a_, b_, panels_;
  Param<int> vectors_{"vectors", kTile.vectors, 1, 8};
  Var x_{"x"}, y_{"y"}, batch_{"each_batch"}, outer_{"each_outer"};
  Func whole_a_, whole_b_;
  GroupedRows rows_;
  Pipeline packing_;
};

class AfterTheProduct : public JitTest {
 protected:
  using Follow = std::function<Consumer(Func& out, const Matmul& stages, const ImageParam& old)>;

  // The output starts with old values, and `old` is the same buffer.
  static void check(const Follow& follow, float (*expected)(float product, float old)) {
    const auto methods = on_cuda()
                             ? std::vector<std::string>{"tiled", "direct"}
                             : std::vector<std::string>{"packed", "pairs", "streaming", "dot"};
    for (const std::string& method : methods) {
      Product product(method);
      ImageParam old(Float(32), 4, "old");
      Func out("out");
      Pipeline pipeline = product.schedule(follow(out, product.stages, old));
      for (const Sizes size : kSizes) {
        product.set_operands(size, target());
        Buffer<float> result = filled<float>(size.n, size.m, old_at);
        old.set(result);
        pipeline.realize(result, target());
        result.copy_to_host();
        result.for_each_element([&](int n, int m, int batch, int outer) {
          ASSERT_EQ(result(n, m, batch, outer),
                    expected(product_at(n, m, batch, size.k),
                             static_cast<float>(old_at(n, m, batch, outer))))
              << method << " at " << n << ", " << m << " of " << size.n << " x " << size.m;
        });
      }
    }
  }
};

TEST_P(AfterTheProduct, AReluReadsEachFinishedSum) {
  check(
      [](Func& out, const Matmul& s, const ImageParam& /*old*/) {
        const Var column("out_column"), row("out_row"), matrix("matrix"), stack("stack");
        out(column, row, matrix, stack) = cast<float>(max(s.result(column, row, matrix, stack), 0));
        return Consumer::of(out);
      },
      [](float product, float /*old*/) { return std::max(product, 0.0F); });
}

TEST_P(AfterTheProduct, AStageThatOverwritesItsInputStepsEachElementOnce) {
  check(
      [](Func& out, const Matmul& s, const ImageParam& old) {
        out(s.at()) = 3 * old(s.at()) - s.result(s.at());
        return Consumer::of(out);
      },
      [](float product, float old) { return 3 * old - product; });
}

TEST_P(AfterTheProduct, AnUpdateStepsEachElementOnce) {
  check(
      [](Func& out, const Matmul& s, const ImageParam& /*old*/) {
        out(s.at()) = undef<float>();
        out(s.at()) -= 2 * s.result(s.at());
        return Consumer::updating(out, {s.n, s.m, s.batch, s.outer});
      },
      [](float product, float old) { return old - 2 * product; });
}

SYLVITE_ON_CPU_AND_CUDA(AfterTheProduct);

}  // namespace
}  // namespace sylvite::generators
