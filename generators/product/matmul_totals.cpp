// On CUDA, adds up the batch of products that make a broadcast operand's gradient.
#include "generators/product/matmul_totals.h"

#include "generators/common/elements.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class MatmulTotalsGenerator : public PlainGenerator<MatmulTotalsGenerator> {
 public:
  Input<Buffer<void, 3>> terms{"terms"};  // (x, y, term)
  // Of all `count` terms, `run` come before each y's own, so the last y may have fewer.
  Input<int> count{"count"};
  Input<int> run{"run"};
  Input<bool> adds{"adds"};  // To what the output holds.
  Output<Buffer<void, 2>> totals{"totals"};

  void configure() {
    terms.set_type(type);
    totals.set_type(second_type);
  }

  void generate() {
    const Var x("x"), y("y");
    RDom term(0, terms.dim(2).extent());
    term.where(term < count - y * run);
    totals(x, y) = undef(totals.type());
    const Expr start = only_if(adds, widen(totals(x, y)), constant(type, 0));
    totals(x, y) = round_to(totals.type(), start + sum(terms(x, y, term)));
    start_at_zero(terms, totals);
    allow_any_strides(terms, totals);
    schedule_cuda_totals(totals);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::MatmulTotalsGenerator, matmul_totals)
