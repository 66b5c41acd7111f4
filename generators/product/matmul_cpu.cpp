// The product's CPU kernels. The runtime takes a long k in slices, so one call adds a slice's
// products to the sums so far. Only with the last slice does it ask for the rounding.
#include "generators/common/elements.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "generators/product/estimates.h"
#include "generators/product/matmul.h"
#include "generators/product/panels.h"
#include "protocol/product.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// Under fast-math LLVM takes it that no sum is NaN, and drops round_to()'s test for one. Where the
// cast to f16 is emulated, a NaN would then become infinite. So this looks at the bits, in a way
// that LLVM does not know for such a test: arithmetic gives only quiet NaNs.
Expr round_sum(Type stored, const Expr& sum) {
  Expr rounded = round_to(stored, sum);
  if (stored != Float(16)) return rounded;
  constexpr int kQuietNan = 0x7fc00000;
  const Expr is_lost =
      !casts_f16_in_hardware() && (reinterpret<int32_t>(sum) & kQuietNan) == kQuietNan;
  return reinterpret(stored, select(is_lost, 0x7fff, reinterpret<uint16_t>(rounded)));
}

class MatmulGenerator : public KernelGenerator<MatmulGenerator> {
 public:
  using Method = protocol::ProductMethod;
  GeneratorParam<Method> variant{"variant",
                                 Method::packed,
                                 {{"packed", Method::packed},
                                  {"streaming", Method::streaming},
                                  {"dot", Method::dot},
                                  {"batched", Method::batched}}};

  // Where each element of a is broadcast many times, the runtime has widened it beforehand.
  Input<Buffer<void, 4>> a{"a"};
  Input<Buffer<>> b{"b"};                   // Or its panels.
  Input<Buffer<void, 4>> addend{"addend"};  // May be the first output.
  Input<bool> rounds{"rounds"};
  // Two buffers: the first is for wide sums, and the second, if it `rounds`, for 16-bit floats.
  Output<Func> output{"output", 4};

  void configure() {
    const bool broadcasts_a =
        group() == 1 && (variant == Method::packed || variant == Method::streaming);
    a.set_type(broadcasts_a && type.value() != Int(8) ? accumulator() : type.value());
    b.set_type(takes_panels() ? panel_type(type, group(), get_target()) : type.value());
    b.set_dimensions(takes_panels() ? 6 : 4);
    addend.set_type(accumulator());
    output.set_type({accumulator(), can_round() ? type.value() : accumulator()});
  }

  void generate() {
    start_at_zero(a, b, addend);
    if (using_autoscheduler()) return leave_to_autoscheduler();
    if (takes_panels()) constrain_panels(ImageParam(b), tile().columns(), group());
    if (variant != Method::dot) allow_any_strides(a);

    if (group() > 1) {
      GroupedRows rows = in_groups(a, addend, group(), get_target());
      Matmul s = matmul_by_panels(rows.a, read_panels(b, group()), tile().columns(), rows.addend,
                                  rows.depth);
      schedule_cpu_groups(s, rows, finish(s), ImageParam(a), tile());
    } else if (variant == Method::packed) {
      Matmul s = matmul_by_panels(repeating_last(a, 1), read_panels(b, 1), tile().columns(), addend,
                                  depth());
      schedule_cpu_packed(s, finish(s), tile());
      prefetch_rows_of_a(ImageParam(a), tile(), get_pipeline());
    } else if (variant == Method::streaming) {
      Matmul s = matmul(widened(a), with_spare_columns(b, get_target()), addend, depth());
      schedule_cpu_streaming(s, finish(s), tile());
    } else if (variant == Method::batched) {
      const Batched left{repeating_last(a, 2), a.dim(2).stride()};
      const Batched right{repeating_last(b, 2), b.dim(2).stride()};
      Matmul s = matmul(left.stage, right.stage, addend, depth());
      const Consumer out = finish(s);
      schedule_cpu_batched(s, out, left, right, tile());
      allow_any_strides(b, addend, buffer(0), buffer(1));
      if (can_round()) shorten_usual_cases(schedule_both_ways(out, rounds), buffer(1));
      shorten_usual_cases(out, buffer(0));
    } else {
      const int lanes = tile().columns();
      Matmul s = matmul(in_whole_vectors(widened(a), 0, depth(), lanes),
                        in_whole_vectors(repeating_last(b, 0), 1, depth(), lanes), addend,
                        (depth() + lanes - 1) / lanes * lanes);
      schedule_cpu_dot(s, finish(s), tile());
      allow_any_strides(b, addend, buffer(0), buffer(1));
      b.dim(1).set_stride(1);
    }
    if (can_round()) schedule_both_ways(Consumer::of(output), rounds);
  }

 private:
  [[nodiscard]] int group() const { return group_size(form); }
  [[nodiscard]] bool takes_panels() const {
    return variant == Method::packed && !using_autoscheduler();
  }
  [[nodiscard]] bool can_round() const { return type.value().bits() == 16; }
  Expr depth() { return a.dim(0).extent(); }
  OutputImageParam buffer(int i) { return Func(output).output_buffers()[i]; }

  static Func widened(const ImageParam& operand) {
    const Var x("x"), y("y"), batch("batch"), outer("outer");
    return lambda(x, y, batch, outer, widen(operand(x, y, batch, outer)));
  }

  // A tile at the edge repeats the operand's last row, column or matrix, and is stored only in
  // part.
  static Func repeating_last(const ImageParam& operand, int d) {
    const Var x("x"), y("y"), batch("batch"), outer("outer");
    std::vector<Expr> at = {x, y, batch, outer};
    at[d] = min(d > 0 ? likely(at[d]) : at[d], operand.dim(d).max());
    return lambda(x, y, batch, outer, widen(operand(at)));
  }

  // The first slice adds to zeros, and a batch of dot products has a contiguous result.
  void shorten_usual_cases(const Consumer& out, const OutputImageParam& result) {
    const Consumer first_slice = schedule_both_ways(out, addend.dim(2).stride() == 0);
    schedule_both_ways(first_slice, result.dim(2).stride() == 1);
  }

  // Halide stores nothing for an undef, so each call writes only one of the two buffers.
  Consumer finish(const Matmul& s) {
    const Expr value = s.result(s.at());
    const Expr nothing = undef(accumulator());
    if (can_round() && !using_autoscheduler()) {
      output(s.at()) = {select(rounds, nothing, value),
                        select(rounds, round_sum(type, value), undef(type))};
    } else {
      output(s.at()) = {value, undef(output.types()[1])};
    }
    start_at_zero(buffer(0));
    return Consumer::of(output);
  }

  // Such a kernel takes b as it is and all of k, uses the threads itself, and never rounds.
  void leave_to_autoscheduler() {
    finish(matmul(widened(a), widened(b), addend, depth()));
    estimate_product(estimates<6>(), a, b, addend, output);
    rounds.set_estimate(false);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::MatmulGenerator, matmul)
