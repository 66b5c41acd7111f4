// The product's CUDA kernels, for the calls that cuBLAS does not take. Each takes all of k.
#include "generators/common/elements.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "generators/product/estimates.h"
#include "generators/product/matmul.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class MatmulCudaGenerator : public PlainGenerator<MatmulCudaGenerator> {
 public:
  Input<Buffer<void, 4>> a{"a"};
  Input<Buffer<void, 4>> b{"b"};
  Input<int> depth{"depth"};  // May be 0, which no buffer's extent can.
  Output<Buffer<void, 4>> output{"output"};

  void configure() {
    a.set_type(type);
    b.set_type(type);
    output.set_type(second_type);
  }

  void generate() {
    const Var x("x"), y("y"), batch("batch"), outer("outer");
    const Expr zero = constant(accumulator(), 0);
    const bool direct = variant.value() == "direct";
    const auto padded = [&](const Input<Buffer<void, 4>>& operand, const Var& k) {
      const auto within = [&](const Var& at, int d) {
        const Expr last = operand.dim(d).max();
        return direct && at.same_as(k) ? unsafe_promise_clamped(at, 0, last) : clamp(at, 0, last);
      };
      const Expr inside = operand(within(x, 0), within(y, 1), batch, outer);
      return lambda(x, y, batch, outer,
                    direct ? widen(inside) : select(k < depth, widen(inside), zero));
    };
    const Func whole_a = padded(a, x);
    const Func whole_b = padded(b, y);
    constexpr int kSlice = MatmulBlock::kDepth;
    Matmul stages = matmul(whole_a, whole_b, lambda(x, y, batch, outer, zero),
                           direct ? Expr(depth) : (depth + kSlice - 1) / kSlice * kSlice);
    output(stages.at()) = round_to(second_type, stages.result(stages.at()));
    start_at_zero(a, b, output);
    allow_any_strides(a, b, output);
    if (using_autoscheduler()) {
      depth.set_estimate(estimates<3>().back());
      return estimate_product(estimates<6>(), a, b, output);
    }
    const Consumer out = Consumer::of(output);
    if (direct) return schedule_cuda_direct(stages, out, tile_rows, tile_vectors, get_pipeline());
    schedule_cuda_tiled(stages, out, whole_a, whole_b, ImageParam(a), ImageParam(b),
                        {.side = tile_rows});
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::MatmulCudaGenerator, matmul_cuda)
