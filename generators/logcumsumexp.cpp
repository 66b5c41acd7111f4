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
  s.elements(s.lane, s.step, s.slab) = input(s.lane, s.step, s.slab);
  const ExpSum term = ExpSum::of(s.elements(s.lane, s.step, s.slab));
  s.terms(s.lane, s.step, s.slab) = Tuple(term.exponent, term.sum);
  const FuncRef current = s.terms(s.lane, s.each_step, s.slab);
  return {.exponent = current[0],
          .sum = current[1],
          .largest = s.elements(s.lane, s.each_step, s.slab)};
}

}  // namespace

Logcumsumexp logcumsumexp(const Func& input, const Expr& steps, const Expr& exclusive) {
  Logcumsumexp s;
  s.exclusive = exclusive;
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

// Which way the input is contiguous; or, for `totals`, that it holds sums and not elements.
enum class Layout { columns, rows, totals };

// With `kValues` the outputs are the sums and their logs, and otherwise the sums alone.
template <bool kValues>
class ScanGenerator : public KernelGenerator<ScanGenerator<kValues>> {
 public:
  GeneratorParam<Layout> variant{
      "variant",
      Layout::columns,
      {{"columns", Layout::columns}, {"rows", Layout::rows}, {"totals", Layout::totals}}};

  GeneratorInput<Buffer<void, 3>> input{"input"};
  GeneratorInput<bool> exclusive{"exclusive"};
  GeneratorInput<int> task_tiles{"task_tiles", 1, 1, 1 << 20};
  GeneratorOutput<Func> output{"output", 3};

  void configure() {
    input.set_type(this->type);
    output.set_type(std::vector<Type>(ExpSum::kFields + (kValues ? 1 : 0), this->type));
  }

  void generate() {
    Logcumsumexp stages = algorithm();
    output = stages.scan;
    constrain(stages.scan.output_buffers());

    input.set_estimates({{0, 1024}, {0, 1024}, {0, 8}});
    stages.scan.set_estimates({{0, 1024}, {0, 1024}, {0, 8}});
    exclusive.set_estimate(false);
    task_tiles.set_estimate(1);
    if (this->using_autoscheduler()) return;

    // There is one total for about a thousand elements, and one row of them at a time.
    constexpr Tile kScalar{.rows = 1, .vectors = 1, .lanes = 1};
    const ScanSchedule schedule{variant == Layout::totals ? kScalar : this->tile(), task_tiles};
    if (variant == Layout::rows) {
      schedule_cpu_rows(stages, ImageParam(input), schedule, this->get_pipeline());
    } else {
      schedule_cpu_columns(stages, schedule);
    }
  }

 private:
  Logcumsumexp algorithm() {
    Expr steps = input.dim(1).extent();
    if (variant == Layout::rows) steps = steps / this->tile_rows * this->tile_rows;
    if (kValues) return logcumsumexp(input, steps, exclusive);
    return variant == Layout::totals ? sums_of_sums(input, steps) : sums_of_elements(input, steps);
  }

  void constrain(std::vector<OutputImageParam> outputs) {
    start_at_zero(input, outputs.front());
    if (variant == Layout::totals) return;
    for (int field = 0; field < ExpSum::kFields; ++field) outputs[field].dim(1).set_stride(0);
    if (variant == Layout::columns) return;
    input.dim(0).set_stride(Expr()).dim(1).set_stride(1);
    if (kValues) outputs.back().dim(0).set_stride(Expr()).dim(1).set_stride(1);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::ScanGenerator<true>, logcumsumexp)
HALIDE_REGISTER_GENERATOR(sylvite::generators::ScanGenerator<false>, logcumsumexp_sums)
