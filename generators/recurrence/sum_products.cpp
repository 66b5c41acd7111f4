#include "generators/recurrence/sum_products.h"

#include "generators/common/elements.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "protocol/recurrence.h"

namespace sylvite::generators {

using namespace Halide;
using protocol::Factor;

namespace {

// Both inputs are (x, y, z, term). `count` may be 0, which a buffer's extent may not.
class SumProductsGenerator : public PlainGenerator<SumProductsGenerator> {
 public:
  Input<Buffer<void, 4>> terms{"terms"};
  Input<Buffer<void, 4>> factors{"factors"};
  Input<int> count{"count"};
  Input<int> factor_use{"factor_use"};
  Input<bool> adds{"adds"};
  Input<int> task_strips{"task_strips", 1, 1, 1 << 20};
  Output<Buffer<void, 3>> output{"output"};

  void configure() {
    terms.set_type(accumulator());
    factors.set_type(type);
    output.set_type(second_type);
  }

  void generate() {
    SumProducts s;
    const Expr zero = constant(accumulator(), 0);
    const auto use_is = [&](Factor use) { return factor_use == static_cast<int>(use); };
    s.each_term = RDom(0, count, "each_term");
    const Expr which = unsafe_promise_clamped(s.each_term, 0, terms.dim(3).max());
    const Expr term = terms(s.x, s.y, s.z, which), factor = widen(factors(s.x, s.y, s.z, which));
    const Expr is_shut = reinterpret(UInt(zero.type().bits()), abs(factor)) == 0;
    s.sum(s.x, s.y, s.z) = zero;
    const Expr product = select(use_is(Factor::unused), term, term * factor);
    s.sum(s.x, s.y, s.z) += select(use_is(Factor::gates), select(is_shut, zero, product), product);

    s.output(s.x, s.y, s.z) = undef(output.type());
    const Expr held = widen(s.output(s.x, s.y, s.z));
    // On the CPU a branch would keep this from being vectorised, and a store reads its line anyway.
    const Expr start = for_cuda() ? only_if(adds, held, zero) : select(adds, held, zero);
    s.output(s.x, s.y, s.z) = round_to(output.type(), start + s.sum(s.x, s.y, s.z));
    output = s.output;
    start_at_zero(terms, factors, output);
    allow_any_strides(terms, factors, output);
    if (for_cuda()) return schedule_cuda(s);
    const Expr are_contiguous = terms.dim(0).stride() == 1 && factors.dim(0).stride() == 1;
    schedule_cpu(s, are_contiguous && !use_is(Factor::gates), task_strips, tile().lanes);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::SumProductsGenerator, sum_products)
