#include "generators/scan/quick_scan.h"

#include <algorithm>
#include <cmath>

#include "generators/scan/exp_sum.h"
#include "generators/scan/quick_survey.h"
#include "protocol/logcumsumexp.h"
#include "protocol/quick_scan.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using protocol::kRealScan;

// All of x is read before any of y is written, so they may be the same memory.
class QuickScanGenerator : public ReadsBlock<QuickScanGenerator> {
 public:
  // It is always one block. With 0, only x is prefetched.
  GeneratorParam<int> prefetch_distance{"prefetch_distance", 0};

  Input<Buffer<void, 2>> surveys{"surveys"};
  Input<int64_t> ahead{"ahead"};
  Input<bool> gives_values{"gives_values"};
  Input<bool> is_masked{"is_masked"};  // Otherwise only the first step may be an exact one.
  Input<bool> writes_backwards{"writes_backwards"};
  Output<Buffer<void, 2>> y{"y"};
  Output<Buffer<void, 2>> sums{"sums"};

  void configure() {
    x.set_type(type);
    y.set_type(type);
    surveys.set_type(accumulator());
    sums.set_type(accumulator());
  }

  void generate() {
    const Var step("step"), lane("lane");
    Func terms("exponentials");
    terms(step, lane) = fused_exp_over(element(step, lane), survey_of(lane).exponent);
    const GroupedSum::Term repeating_last = [&](const Expr& of_step, const Expr& of_lane) {
      return terms(min(of_step, steps() - 1), of_lane);
    };
    const auto start = [&](const Expr& of_lane) { return survey_of(of_lane).start; };
    QuickScan s{.terms = terms,
                .sum = {in_rows() ? from_padded(terms, steps()) : repeating_last, steps(),
                        group_size(), start},
                .steps = steps(),
                .lanes = lanes(),
                .gives_values = gives_values,
                .is_masked = is_masked,
                .reads_backwards = reads_backwards,
                .writes_backwards = writes_backwards};
    define_values(s);
    define_sums(s.sum);
    y = s.values = values_;

    start_at_zero(x, surveys, y, sums);
    for (int d = 0; d < 2; ++d) y.dim(d).set_extent(x.dim(d).extent());
    sums.dim(0).set_extent(lanes());
    schedule_cpu_fields(sums, kRealScan.slots(), protocol::kFewestQuickLanes, !in_rows());
    const QuickScanSchedule schedule{prefetch_distance > 0, ahead};
    if (in_rows()) return schedule_cpu_rows(s, ImageParam(x), schedule, get_pipeline());
    schedule_cpu_columns(s, ImageParam(x), schedule, get_pipeline());
  }

 private:
  [[nodiscard]] int group_size() const {
    return std::clamp<int>(tile_rows, in_rows() ? tile().lanes : 1, GroupedSum::kLargestSize);
  }
  Survey survey_of(const Expr& lane) {
    return Survey::from_fields(fields_of_lane(surveys, protocol::kSurveyFields, lane));
  }
  FuncRef y_at(const Expr& place, const Expr& lane) {
    return in_rows() ? values_(place, lane) : values_(lane, place);
  }
  Expr place_of(const Expr& step) {
    return in_rows() ? in_direction(step, steps(), writes_backwards) : step;
  }

  void define_values(QuickScan& stages) {
    const GroupedSum& s = stages.sum;
    const Survey found = survey_of(s.lane);
    const LogArgument argument = log_argument({s.running(s.step, s.lane), found.exponent});
    stages.arguments(s.step, s.lane) = {argument.r, argument.k};

    const FuncRef own = stages.arguments(place_of(s.step), s.lane);
    const Expr usual = max(fused_log({own[0], own[1]}), found.floor);
    const Expr step = cast(accumulator(), place_of(s.step));
    const Expr masked =
        masked_if(step < found.empty_steps,
                  round_to(type, select(step < found.exact_steps, found.floor, usual)));
    // Halide stores nothing for an undef.
    y_at(s.step, s.lane) =
        select(gives_values, select(is_masked, masked, round_to(type, usual)), undef(type));
    const Expr first = place_of(0);
    const Expr is_exact = !is_masked && found.exact_steps > 0;
    y_at(first, s.lane) =
        select(gives_values, select(is_exact, round_to(type, found.floor), y_at(first, s.lane)),
               undef(type));
  }

  void define_sums(const GroupedSum& s) {
    const Var slot("slot");
    const Survey found = survey_of(s.lane);
    const Expr count = cast(accumulator(), steps());
    const Expr runner_up = masked_if(found.exact_steps >= count, found.largest);
    ExpSum sum = ExpSum::of_total(s.total(s.lane), found.exponent, found.largest, runner_up);
    const auto unless_empty = [&](Expr& field, double empty) {
      field = select(found.empty_steps >= count, constant(accumulator(), empty), field);
    };
    unless_empty(sum.exponent, *kRealScan.empty_sum.begin());
    unless_empty(sum.sum, 0);
    unless_empty(sum.small.sum, 0);
    Fields slots = sum.fields();
    const Expr last_value = widen(y_at(place_of(steps() - 1), s.lane));
    slots.push_back(only_if(gives_values, last_value, constant(accumulator(), -HUGE_VAL)));
    sums(s.lane, slot) = mux(slot, slots);
  }

  Func values_{"values"};
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::QuickScanGenerator, quick_scan)
