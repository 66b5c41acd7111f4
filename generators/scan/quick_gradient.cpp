#include "generators/scan/quick_gradient.h"

#include "generators/common/kernel_generator.h"
#include "generators/scan/quick_scan.h"
#include "protocol/quick_scan.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// A sum is then from 1/2 to 2^77, so a share of the least g that the manual allows for, 2^-80, is
// still normal once it is scaled, and the shares of the largest g add up to less than 2^110.
constexpr double kLargestRise = 40, kShareScale = 0x1p40, kLargestG = 0x1p50;

// x and g are (step, lane), in the order of their memory.
template <class Derived>
class ReadsRows : public PlainGenerator<Derived> {
 public:
  GeneratorInput<Buffer<void, 2>> x{"x"};
  GeneratorInput<bool> x_is_backwards{"x_is_backwards"};
  GeneratorInput<Buffer<void, 2>> g{"g"};

 protected:
  Expr steps() { return x.dim(0).extent(); }
  Expr element(const Expr& step, const Expr& lane) {
    return widen(x(in_direction(step, steps(), x_is_backwards), lane));
  }
  Expr number(double value) { return constant(this->accumulator(), value); }
};

class SurveyGenerator : public ReadsRows<SurveyGenerator> {
 public:
  Output<int> holds{"holds"};  // 1 or 0.

  void configure() {
    x.set_type(type);
    g.set_type(type);
  }

  void generate() {
    const auto x_and_size_of_g = [&](const Expr& step, const Expr& lane) {
      return Fields{with_nan_too_large(widen(x(step, lane))),
                    -with_nan_too_large(abs(widen(g(step, lane))))};
    };
    Extremes extremes(x_and_size_of_g, steps(), protocol::kFewestQuickSteps);
    const RDom each_lane(0, x.dim(1).extent());
    const Expr first = element(0, each_lane);
    const Expr largest = extremes.whole(each_lane)[0];
    const Expr is_ordinary = exact_less(abs(largest), number(kLargestQuickValue)) &&
                             exact_less(largest - number(kLargestRise), first) &&
                             exact_less(number(-kLargestG), extremes.whole(each_lane)[1]);
    holds() = 1;
    holds() = select(is_ordinary, holds(), 0);

    start_at_zero(x, g);
    schedule_cpu_rows(extremes, LoopLevel(holds, each_lane.x));
  }
};

class QuickGradientGenerator : public ReadsRows<QuickGradientGenerator> {
 public:
  Input<bool> g_is_backwards{"g_is_backwards"};
  Input<bool> dx_is_backwards{"dx_is_backwards"};
  Input<int> ahead{"ahead"};
  Output<Buffer<void, 2>> dx{"dx"};

  void configure() {
    x.set_type(type);
    g.set_type(type);
    dx.set_type(type);
  }

  void generate() {
    const Var step("step"), lane("lane");
    const Expr last = steps() - 1;
    const auto summed = [&](const Func& terms) {
      return GroupedSum(from_padded(terms, steps()), steps(), GroupedSum::kLargestSize,
                        [&](const Expr&) { return Rounded{number(0), number(0)}; });
    };
    Func terms("exponentials"), shares("shares");
    terms(step, lane) = fused_exp_over(element(step, lane), exponent_of_exp(element(0, lane)));
    const GroupedSum forwards = summed(terms);
    const Expr incoming = widen(g(in_direction(step, steps(), !g_is_backwards), lane));
    shares(step, lane) =
        exact_div(exact_mul(incoming, number(kShareScale)), forwards.running(last - step, lane));
    const GroupedSum backwards = summed(shares);
    const Expr own = in_direction(step, steps(), dx_is_backwards);
    const Expr scaled = exact_mul(backwards.running(last - own, lane), terms(own, lane));
    dx(step, lane) = round_to(type, exact_mul(scaled, number(1 / kShareScale)));

    start_at_zero(x, g, dx);
    dx.dim(0).set_extent(steps());
    QuickGradient stages{terms,   forwards,       shares,         backwards,      dx,
                         steps(), x_is_backwards, g_is_backwards, dx_is_backwards};
    schedule_cpu(stages, ImageParam(x), ImageParam(g), ahead, get_pipeline());
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::SurveyGenerator, quick_gradient_survey)
HALIDE_REGISTER_GENERATOR(sylvite::generators::QuickGradientGenerator, quick_gradient)
