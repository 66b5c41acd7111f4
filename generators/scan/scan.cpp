#include "generators/scan/scan.h"

#include <algorithm>
#include <vector>

#include "generators/common/kernel_generator.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// Declares `scan` without touching it, and returns the sum before the current step.
Fields begin_scan(Logcumsumexp& s, const ScanForm& form, const Expr& steps, int value_parts) {
  s.fields = form.fields();
  s.each_step = RDom(0, steps, "each_step");
  s.scan(s.lane, s.step, s.slab) =
      Tuple(Fields(form.fields() + value_parts, undef(form.empty[0].type())));
  // Since this may be the very step being written, Halide loads every field before it stores any.
  Fields before = fields_at(s.scan(s.lane, max(s.each_step - 1, 0), s.slab));
  before.resize(form.fields());
  return before;
}

Fields current(const Logcumsumexp& s, const Func& stage) {
  return fields_at(stage(s.lane, s.each_step, s.slab));
}

Fields current_term(Logcumsumexp& s, const ScanForm& form, const Func& input) {
  s.elements(s.lane, s.step, s.slab) = input(s.lane, s.step, s.slab);
  const Fields element = fields_at(s.elements(s.lane, s.step, s.slab));
  const Fields term = form.term(element);

  // `terms` has only the fields that take work.
  Fields worked_out;
  std::vector<int> positions;
  for (int i = 0; i < form.fields(); ++i) {
    const auto is_field = [&](const Expr& part) { return part.same_as(term[i]); };
    if (!term[i].defined() || std::ranges::any_of(element, is_field)) continue;
    worked_out.push_back(term[i]);
    positions.push_back(i);
  }
  Fields result = form.term(current(s, s.elements));
  if (worked_out.empty()) return result;
  s.terms(s.lane, s.step, s.slab) = Tuple(worked_out);
  for (std::size_t i = 0; i < positions.size(); ++i) result[positions[i]] = current(s, s.terms)[i];
  return result;
}

}  // namespace

Logcumsumexp logcumsumexp(const ScanForm& form, const Func& input, const Expr& steps,
                          const Expr& exclusive) {
  Logcumsumexp s;
  s.exclusive = exclusive;
  const Fields before = begin_scan(s, form, steps, form.output_parts);
  Fields after = form.plus(before, current_term(s, form, input));
  const Fields element = current(s, s.elements);
  const Tuple value =
      select(exclusive, Tuple(form.value(before, element)), Tuple(form.value(after, element)));
  after.insert(after.end(), value.as_vector().begin(), value.as_vector().end());
  s.scan(s.lane, s.each_step, s.slab) = Tuple(after);
  return s;
}

Logcumsumexp sums_of_elements(const ScanForm& form, const Func& input, const Expr& steps) {
  Logcumsumexp s;
  const Fields before = begin_scan(s, form, steps, 0);
  s.scan(s.lane, s.each_step, s.slab) = Tuple(form.plus(before, current_term(s, form, input)));
  return s;
}

Logcumsumexp sums_of_sums(const ScanForm& form, const Func& totals, const Expr& steps) {
  Logcumsumexp s;
  const Fields before = begin_scan(s, form, steps, 0);
  s.scan(s.lane, s.each_step, s.slab) = Tuple(form.plus(before, current(s, totals)));
  return s;
}

namespace {

// Which way the input is contiguous; or, for `totals`, that it holds sums and not elements.
enum class Layout { columns, rows, totals };

// With `kValues` the outputs are the sums and their values, and otherwise the sums alone.
template <bool kValues>
class ScanGenerator : public KernelGenerator<ScanGenerator<kValues>> {
 public:
  GeneratorParam<Layout> variant{
      "variant",
      Layout::columns,
      {{"columns", Layout::columns}, {"rows", Layout::rows}, {"totals", Layout::totals}}};
  GeneratorParam<int> prefetch_distance{"prefetch_distance", 0};

  GeneratorInput<Buffer<void, 4>> input{"input"};  // (lane, step, slab, part or field)
  GeneratorInput<Buffer<void, 3>> extra{"extra"};
  GeneratorInput<bool> exclusive{"exclusive"};
  GeneratorInput<int> task_tiles{"task_tiles", 1, 1, 1 << 20};
  GeneratorOutput<Func> output{"output", 3};

  void configure() {
    input.set_type(this->type);
    extra.set_type(this->type);
    form_ = scan_form(this->form, this->type);
    output.set_type(
        std::vector<Type>(form_.fields() + (kValues ? form_.output_parts : 0), this->type));
  }

  void generate() {
    Logcumsumexp stages = algorithm();
    output = stages.scan;
    constrain(stages.scan.output_buffers());
    if (this->using_autoscheduler()) return estimate_sizes(stages.scan);

    // There is one total for about a thousand elements, and one row of them at a time.
    constexpr Tile kScalar{.rows = 1, .vectors = 1, .lanes = 1};
    const ScanSchedule schedule{variant == Layout::totals ? kScalar : this->tile(), task_tiles,
                                prefetch_distance};
    if (variant == Layout::rows) {
      schedule_cpu_rows(stages, ImageParam(input), schedule, this->get_pipeline());
    } else {
      schedule_cpu_columns(stages, ImageParam(input), schedule, this->get_pipeline());
    }
  }

 private:
  Logcumsumexp algorithm() {
    Expr steps = input.dim(1).extent();
    if (variant == Layout::rows) steps = steps / this->tile_rows * this->tile_rows;
    const Var lane("lane"), step("step"), slab("slab");
    Fields parts(variant == Layout::totals ? form_.fields() : form_.input_parts);
    for (int i = 0; i < std::ssize(parts); ++i) parts[i] = input(lane, step, slab, i);
    if (form_.has_extra && variant != Layout::totals) parts.push_back(extra(lane, step, slab));
    Func whole("whole");
    whole(lane, step, slab) = Tuple(parts);
    if (kValues) return logcumsumexp(form_, whole, steps, exclusive);
    return (variant == Layout::totals ? sums_of_sums : sums_of_elements)(form_, whole, steps);
  }

  void estimate_sizes(Func scan) {
    const auto [lanes, steps, slabs] = this->template estimates<3>();
    input.set_estimates({{0, lanes}, {0, steps}, {0, slabs}, {0, form_.input_parts}});
    extra.set_estimates({{0, lanes}, {0, steps}, {0, slabs}});
    scan.set_estimates({{0, lanes}, {0, steps}, {0, slabs}});
    exclusive.set_estimate(false);
    task_tiles.set_estimate(1);
  }

  void constrain(std::vector<OutputImageParam> outputs) {
    start_at_zero(input, extra, outputs.front());
    if (!form_.has_extra) allow_any_strides(extra);
    if (variant == Layout::totals) return;
    for (int field = 0; field < form_.fields(); ++field) outputs[field].dim(1).set_stride(0);
    if (variant == Layout::columns) return;
    input.dim(0).set_stride(Expr()).dim(1).set_stride(1);
    if (kValues) outputs.back().dim(0).set_stride(Expr()).dim(1).set_stride(1);
  }

  ScanForm form_;
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::ScanGenerator<true>, scan)
HALIDE_REGISTER_GENERATOR(sylvite::generators::ScanGenerator<false>, scan_sums)
