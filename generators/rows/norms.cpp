#include "generators/rows/norms.h"

#include <cfloat>
#include <numbers>

#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using Kind = LaneReduction::Kind;

// On the CPU a buffer is (column, row), and the runtime has widened 16-bit floats. On CUDA it has
// three dimensions of rows, and TILE is the rows and the lanes of a block.
template <class Derived>
class NormGenerator : public PlainGenerator<Derived> {
 public:
  GeneratorInput<Buffer<>> input{"input"};
  // For prefetching, in elements from the input: the next call's input, and this call's output.
  GeneratorInput<int64_t> ahead{"ahead"};
  GeneratorInput<int64_t> to_output{"to_output"};

 protected:
  template <class... Buffers>
  void like_input(Buffers&... buffers) {
    ((buffers.set_type(this->type), buffers.set_dimensions(rank())), ...);
  }
  [[nodiscard]] int rank() const { return this->for_cuda() ? 4 : 2; }
  Expr number(double value) { return constant(this->accumulator(), value); }

  RowSpan whole_rows() {
    std::vector<Var> row = {Var("row"), Var("batch"), Var("outer")};
    row.resize(rank() - 1);
    const Expr width = input.dim(0).extent();
    return {row, width, width, this->for_cuda() ? this->tile_vectors : this->tile().columns()};
  }

  template <class OnCpu, class... Variants>
  void schedule(RowNorm& stages, OnCpu on_cpu, const Variants&... variants) {
    OutputImageParam output = stages.output.output_buffer();
    start_at_zero(input, output);
    for (int d = 0; d < rank(); ++d) output.dim(d).set_extent(input.dim(d).extent());
    if (!this->for_cuda()) {
      return on_cpu(stages, {this->tile().lanes, ImageParam(input), ahead, to_output},
                    this->get_pipeline(), variants...);
    }
    allow_any_strides(input, output);
    schedule_cuda(stages, this->tile_rows);
  }
};

// A first pass estimates the mean. What is left after subtracting that is small, so its own mean
// and its variance lose nothing, however far from 0 the row is.
class LayerNormGenerator : public NormGenerator<LayerNormGenerator> {
 public:
  // Those that the call lacks are some other memory of their size.
  Input<Buffer<>> residual{"residual"};
  Input<bool> has_residual{"has_residual"};
  Input<Buffer<void, 1>> weight{"weight"};
  Input<bool> has_weight{"has_weight"};
  Input<Buffer<void, 1>> bias{"bias"};
  Input<bool> has_bias{"has_bias"};
  Input<double> eps{"eps"};
  Input<bool> rms{"rms"};
  Output<Buffer<>> output{"output"};

  void configure() {
    like_input(input, residual, output);
    weight.set_type(type);
    bias.set_type(type);
  }

  void generate() {
    const RowSpan span = whole_rows();
    const Expr zero = number(0), count = cast(accumulator(), span.width);
    const auto element = [&](const Expr& column) {
      const Expr x = widen(span.read(input, column));
      const Rounded both = add_to_either(x, widen(span.read(residual, column)));
      return Rounded{select(has_residual, both.sum, x), select(has_residual, both.excess, zero)};
    };
    RowNorm s;
    const LaneReduction first(Kind::sum, span, {zero},
                              [&](const Expr& column) { return Fields{element(column).sum}; });
    const auto [sum, excess] = element(s.column);
    const Expr shifted = exact_sub(sum, select(rms, zero, exact_div(first.of_row()[0], count)));
    s.middle(span.at(s.column)) =
        select(has_residual, exact_sub(shifted, select(rms, zero, excess)), shifted);

    const LaneReduction second(Kind::sum, span, {zero, zero}, [&](const Expr& column) {
      const Expr rest = s.middle(span.at(column));
      return Fields{rest, rest * rest};
    });
    const Expr mean = select(rms, zero, exact_div(second.of_row()[0], count));
    const Expr variance = larger_or(zero, exact_sub(second.of_row()[1] / count, mean * mean));
    const Expr deviation = sqrt(exact_add(variance, cast(accumulator(), eps)));
    s.factors(span.row) = {mean, exact_div(number(1), deviation)};

    const Expr normal = exact_mul(exact_sub(s.middle(span.at(s.column)), s.factors(span.row)[0]),
                                  s.factors(span.row)[1]);
    output(span.at(s.column)) =
        round_to(type, normal * only_if(has_weight, widen(weight(s.column)), number(1)) +
                           only_if(has_bias, widen(bias(s.column)), zero));
    s.reductions = {first, second};
    s.output = output;
    start_at_zero(residual, weight, bias);
    if (for_cuda()) allow_any_strides(residual, weight, bias);
    schedule(s, schedule_cpu_layer_norm, has_residual, has_weight && has_bias);
  }
};

class SoftmaxGenerator : public NormGenerator<SoftmaxGenerator> {
 public:
  // Only CUDA's kernels read these: (row, batch, outer). On the CPU, a call's rows have one length.
  Input<Buffer<int32_t, 3>> lengths{"lengths"};
  Input<bool> has_lengths{"has_lengths"};
  Input<double> scale{"scale"};
  Output<Buffer<>> output{"output"};

  void configure() { like_input(input, output); }

  void generate() {
    RowSpan span = whole_rows();
    if (for_cuda()) {
      const Expr own = clamped_read(lengths, {span.row.begin(), span.row.end()});
      span.length = only_if(has_lengths, min(own, span.width), span.width);
    }
    // Subtracting before scaling loses nothing near the largest entry. The entries are halved so
    // that no difference overflows, and under a negative scale they change sign.
    const Expr signed_half = select(scale < 0, number(-0.5), number(0.5));
    const Expr to_base_2 =
        cast(accumulator(), abs(scale) * constant(Float(64), 2 * std::numbers::log2e));
    const auto entry = [&](const Expr& column) {
      return exact_mul(widen(span.read(input, column)), signed_half);
    };
    RowNorm s;
    // Starting from a finite number makes every term 0 in a row of nothing but -inf.
    const Expr lowest = number(accumulator().bits() == 32 ? -FLT_MAX : -DBL_MAX);
    const LaneReduction largest(Kind::largest, span, {lowest},
                                [&](const Expr& column) { return Fields{entry(column)}; });
    s.middle(span.at(s.column)) =
        flushed_exp2(exact_mul(exact_sub(entry(s.column), largest.of_row()[0]), to_base_2));
    const LaneReduction total(Kind::sum, span, {number(0)}, [&](const Expr& column) {
      return Fields{s.middle(span.at(column))};
    });
    // The sum of any other row is at least 1, or NaN.
    s.factors(span.row) = exact_div(number(1), larger_or(number(1), total.of_row()[0]));

    const Expr share = exact_mul(s.middle(span.at(s.column)), s.factors(span.row));
    output(span.at(s.column)) =
        round_to(type, for_cuda() ? select(s.column < span.length, share, number(0)) : share);
    s.reductions = {largest, total};
    s.output = output;
    start_at_zero(lengths);
    allow_any_strides(lengths);
    schedule(s, schedule_cpu_softmax);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::LayerNormGenerator, layer_norm)
HALIDE_REGISTER_GENERATOR(sylvite::generators::SoftmaxGenerator, softmax)
