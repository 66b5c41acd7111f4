#include "generators/logcumsumexp.h"

#include <vector>

#include "generators/exp_sum.h"
#include "generators/kernel_generator.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// Declares `scan` without touching it, and returns the sum before the current step.
ExpSum begin_scan(Logcumsumexp& s, const Expr& steps, Type type, int values) {
  s.each_step = RDom(0, steps, "each_step");
  s.scan(s.lane, s.step, s.slab) = Tuple(std::vector<Expr>(values, undef(type)));
  // Since this may be the very step being written, Halide loads every field before it stores any.
  const Expr previous = max(s.each_step - 1, 0);
  return ExpSum::from_fields(Tuple(s.scan(s.lane, previous, s.slab)).as_vector());
}

ExpSum current_term(Logcumsumexp& s, const Func& input) {
  const ExpSum term = ExpSum::of(input(s.lane, s.step, s.slab));
  s.terms(s.lane, s.step, s.slab) = Tuple(term.exponent, term.sum);
  const FuncRef current = s.terms(s.lane, s.each_step, s.slab);
  return {.exponent = current[0], .sum = current[1], .largest = input(s.lane, s.each_step, s.slab)};
}

}  // namespace

Logcumsumexp logcumsumexp(const Func& input, const Expr& steps, const Expr& exclusive) {
  Logcumsumexp s;
  const ExpSum before = begin_scan(s, steps, input.type(), ExpSum::kFields + 1);
  const ExpSum after = before.plus(current_term(s, input));
  std::vector<Expr> values = after.fields();
  values.push_back(select(exclusive, before.log(), after.log()));
  s.scan(s.lane, s.each_step, s.slab) = Tuple(values);
  return s;
}

Logcumsumexp sums_of_elements(const Func& input, const Expr& steps) {
  Logcumsumexp s;
  const ExpSum before = begin_scan(s, steps, input.type(), ExpSum::kFields);
  s.scan(s.lane, s.each_step, s.slab) = Tuple(before.plus(current_term(s, input)).fields());
  return s;
}

Logcumsumexp sums_of_sums(const Func& totals, const Expr& steps) {
  Logcumsumexp s;
  const ExpSum before = begin_scan(s, steps, totals.type(), ExpSum::kFields);
  std::vector<Expr> total(ExpSum::kFields);
  for (int field = 0; field < ExpSum::kFields; ++field) {
    total[field] = totals(s.lane, s.each_step, field);
  }
  s.scan(s.lane, s.each_step, s.slab) = Tuple(before.plus(ExpSum::from_fields(total)).fields());
  return s;
}

namespace {

void constrain_scan(const Func& scan, const Expr& steps, bool keep_every_sum) {
  std::vector<OutputImageParam> buffers = scan.output_buffers();
  buffers.front().dim(0).set_min(0).dim(1).set_bounds(0, steps).dim(2).set_min(0);
  if (keep_every_sum) return;
  for (int field = 0; field < ExpSum::kFields; ++field) buffers[field].dim(1).set_stride(0);
}

void estimate_sizes(Logcumsumexp& s, GeneratorInput<Buffer<void, 3>>& input) {
  input.set_estimates({{0, 1024}, {0, 1024}, {0, 8}});
  s.scan.set_estimates({{0, 1024}, {0, 1024}, {0, 8}});
}

class LogcumsumexpGenerator : public KernelGenerator<LogcumsumexpGenerator> {
 public:
  GeneratorParam<std::string> variant{"variant", "values"};

  Input<Buffer<void, 3>> input{"input"};
  Input<bool> exclusive{"exclusive"};
  Input<int> task_tiles{"task_tiles", 1, 1, 1 << 20};
  Output<Func> output{"output", 3};

  void configure() {
    input.set_type(type);
    output.set_type(std::vector<Type>(ExpSum::kFields + 1, type));
  }

  void generate() {
    const Expr steps = input.dim(1).extent();
    Logcumsumexp stages = logcumsumexp(input, steps, exclusive);
    output = stages.scan;
    start_at_zero(input);
    constrain_scan(stages.scan, steps, false);

    exclusive.set_estimate(false);
    task_tiles.set_estimate(1);
    estimate_sizes(stages, input);
    if (!using_autoscheduler()) schedule_cpu(stages, exclusive, tile(), task_tiles);
  }
};

class SumsGenerator : public KernelGenerator<SumsGenerator> {
 public:
  enum class Of { elements, sums };
  GeneratorParam<Of> variant{
      "variant", Of::elements, {{"elements", Of::elements}, {"sums", Of::sums}}};

  Input<Buffer<void, 3>> input{"input"};
  Input<int> task_tiles{"task_tiles", 1, 1, 1 << 20};
  Output<Func> output{"output", 3};

  void configure() {
    input.set_type(type);
    output.set_type(std::vector<Type>(ExpSum::kFields, type));
  }

  void generate() {
    const Expr steps = input.dim(1).extent();
    const bool of_sums = variant == Of::sums;
    Logcumsumexp stages = of_sums ? sums_of_sums(input, steps) : sums_of_elements(input, steps);
    output = stages.scan;
    start_at_zero(input);
    constrain_scan(stages.scan, steps, of_sums);

    task_tiles.set_estimate(1);
    estimate_sizes(stages, input);
    // There is one total for about a thousand elements, and one row of them at a time.
    constexpr Tile kScalar{.rows = 1, .vectors = 1, .lanes = 1};
    if (!using_autoscheduler())
      schedule_cpu(stages, Expr(), of_sums ? kScalar : tile(), task_tiles);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::LogcumsumexpGenerator, logcumsumexp)
HALIDE_REGISTER_GENERATOR(sylvite::generators::SumsGenerator, logcumsumexp_sums)
