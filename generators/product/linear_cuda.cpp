// linear's CUDA kernel. It takes the whole of a small call. After cuBLAS or a tiled kernel has made
// the sums of a large one, it runs with a depth of 0, and is then only the epilogue.
#include "generators/common/elements.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "generators/product/activation.h"
#include "generators/product/matmul.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class LinearCudaGenerator : public PlainGenerator<LinearCudaGenerator> {
 public:
  Input<Buffer<void, 4>> input{"input"};    // (k, row, batch, outer)
  Input<Buffer<void, 2>> weight{"weight"};  // (k, column)
  Input<int> depth{"depth"};
  Input<Buffer<void, 4>> sums{"sums"};  // May be the output.
  Input<bool> has_sums{"has_sums"};
  Input<Buffer<void, 1>> bias{"bias"};
  Input<bool> has_bias{"has_bias"};
  Input<int> activation{"activation"};
  Input<Buffer<void, 4>> residual{"residual"};
  Input<bool> has_residual{"has_residual"};
  Output<Buffer<void, 4>> output{"output"};

  void configure() {
    input.set_type(type);
    weight.set_type(type);
    sums.set_type(accumulator());
    bias.set_type(type);
    residual.set_type(type);
    output.set_type(type);
  }

  void generate() {
    const Var n("n"), m("m"), k("k"), batch("batch"), outer("outer");
    const Expr zero = constant(accumulator(), 0);
    Matmul s = matmul(lambda(k, m, batch, outer, widen(promised_read(input, {k, m, batch, outer}))),
                      lambda(n, k, batch, outer, widen(promised_read(weight, {k, n}))),
                      lambda(n, m, batch, outer, only_if(has_sums, sums(n, m, batch, outer), zero)),
                      depth);
    const Expr sum = s.result(s.at()) + only_if(has_bias, widen(bias(s.n)), zero);
    output(s.at()) = round_to(
        type, activate(sum, activation) + only_if(has_residual, widen(residual(s.at())), zero));
    start_at_zero(input, weight, sums, bias, residual, output);
    allow_any_strides(input, weight, sums, bias, residual, output);
    schedule_cuda_direct(s, Consumer::of(output), 1, 1, get_pipeline());
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::LinearCudaGenerator, linear_cuda)
