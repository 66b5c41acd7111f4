// A vendor's product as an extern stage, which runtime/blas/extern_stage.cpp serves, and the
// arrays of pointers that cuBLAS takes for a batch that no one stride describes.
#include "generators/common/elementwise.h"
#include "generators/common/kernel_generator.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class MatmulBlasGenerator : public PlainGenerator<MatmulBlasGenerator> {
 public:
  Input<Buffer<void, 4>> a{"a"};  // (k, m, batch, outer)
  Input<Buffer<void, 4>> b{"b"};  // (n, k, batch, outer)
  Input<bool> allow_tf32{"allow_tf32"};
  Input<bool> accumulate{"accumulate"};  // Adds to what the output holds.
  Output<Buffer<void, 4>> output{"output"};

  void configure() {
    a.set_type(type);
    b.set_type(type);
    output.set_type(second_type);
  }

  void generate() {
    Func product("product");
    product.define_extern("multiply_with_blas",
                          {user_context_value(), ImageParam(a), ImageParam(b), a.dim(0).extent(),
                           Expr(allow_tf32), Expr(accumulate)},
                          second_type, 4, NameMangling::C,
                          for_cuda() ? DeviceAPI::CUDA : DeviceAPI::Host);
    output = product;
    start_at_zero(a, b, output);
    allow_any_strides(a, b, output);
  }
};

class MatmulPointersGenerator : public PlainGenerator<MatmulPointersGenerator> {
 public:
  // For a, b and the output, in bytes.
  Input<int64_t[3]> first{"first"};
  Input<int64_t[3]> batch_stride{"batch_stride"};
  Input<int64_t[3]> outer_stride{"outer_stride"};
  Output<Buffer<int64_t, 3>> pointers{"pointers"};

  void generate() {
    const Var batch("batch"), outer("outer"), operand("operand");
    const auto pointer = [&](int i) {
      return first[i] + batch * batch_stride[i] + outer * outer_stride[i];
    };
    pointers(batch, outer, operand) = mux(operand, {pointer(0), pointer(1), pointer(2)});
    start_at_zero(pointers);
    schedule_cuda_elementwise(pointers);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::MatmulBlasGenerator, matmul_blas)
HALIDE_REGISTER_GENERATOR(sylvite::generators::MatmulPointersGenerator, matmul_pointers)
