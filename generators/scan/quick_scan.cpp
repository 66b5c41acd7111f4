#include "generators/scan/quick_scan.h"

#include <algorithm>
#include <cmath>

#include "generators/common/kernel_generator.h"
#include "generators/scan/exp_sum.h"
#include "protocol/logcumsumexp.h"
#include "protocol/quick_scan.h"

namespace sylvite::generators {

using namespace Halide;

Extremes::Extremes(const OfStep& of_step, const Expr& steps, int width)
    : each_group(0, (steps + width - 1) / width, "each_group"),
      each_member(0, width, "each_member") {
  const auto extend = [](FuncRef so_far, const Fields& next) {
    so_far = {max(so_far[0], next[0]), min(so_far[1], next[1])};
  };
  // Seeing a step twice does no harm, so the last group moves back to end where the steps do.
  partial(member, lane) = Tuple(of_step(member, lane));
  extend(partial(member, lane),
         of_step((width == 1 ? Expr(each_group) : min(likely(each_group * width), steps - width)) +
                     member,
                 lane));
  whole(lane) = partial(0, lane);
  if (width > 1) extend(whole(lane), fields_at(partial(each_member, lane)));
}

Expr with_nan_too_large(const Expr& x) { return smaller_or(x, constant(x.type(), 0x1p100)); }

namespace {

using protocol::kRealScan, protocol::ScanJob;

// What a survey leaves for one scan.
struct Survey {
  Expr pieces;    // As the generator's output of that name.
  Expr exponent;  // Of the power of two by which every term is divided.
  Rounded start;  // The sum before the block, divided likewise.
  Expr is_first;  // 1 if that sum is empty, and otherwise 0.
  Expr floor;     // The value before the block, or the first element if there is none.
  Expr largest;   // Of the block and all before it.

  static Survey from_fields(const Fields& f) {
    return {f[0], f[1], {f[2], f[3]}, f[4], f[5], f[6]};
  }
  [[nodiscard]] Fields fields() const {
    return {pieces, exponent, start.sum, start.excess, is_first, floor, largest};
  }
};

// What a survey reads of one scan's block.
struct Block {
  Expr first, second;
  Expr largest, least_size;
};

// `last_value` is -inf if the scan has given none, as at the start of a segment.
Survey survey(const ExpSum& before, const Expr& last_value, const Block& block) {
  const auto& [first, second, largest, least_size] = block;
  // The largest term is about 2^100, which leaves room to add up a block. The first sum is then at
  // least 2^-73, far above the terms that are flushed to 0.
  constexpr double kTopExponent = 100, kLargestRise = 120;
  // Below log(sqrt(2)), a result that a 0 leads must be accurate relative to itself.
  constexpr double kNearZero = 0.35;

  const auto number = [type = first.type()](double x) { return constant(type, x); };
  const auto is_zero = [&](const Expr& size) { return !exact_less(number(0), size); };
  const Expr lowest = first.type().min();
  const Expr value = select(exact_less(lowest, last_value), last_value, before.log());
  const Expr top = larger_or(largest, with_nan_too_large(value));
  const Expr rise = top - larger_or(first, value);
  const Expr is_in_range = exact_less(abs(top), number(kLargestQuickValue)) &&
                           exact_less(rise, number(kLargestQuickValue));
  const Expr may_be_near_zero = (is_zero(least_size) || is_zero(abs(before.largest))) &&
                                exact_less(value, number(kNearZero)) && is_zero(first);

  // A lone finite entry must come back exactly, which the kernel sees to only at its own step.
  const Expr is_first = !exact_less(lowest, value);
  const Expr has_two_entries =
      exact_less(lowest, larger_or(select(is_first, second, first), before.runner_up));

  const Expr exponent = exponent_of_exp(top) - number(kTopExponent);
  const Expr scale = power_of_two(exact_sub(before.exponent, exponent));
  return {.pieces = select(is_in_range && has_two_entries && !may_be_near_zero,
                           rise / number(kLargestRise) + 1, number(protocol::kMostQuickSteps)),
          .exponent = exponent,
          .start = {exact_mul(before.sum, scale), exact_mul(before.excess, scale)},
          .is_first = select(is_first, number(1), number(0)),
          .floor = select(is_first, first, value),
          .largest = larger_or(largest, before.largest)};
}

Fields fields_of_lane(const ImageParam& buffer, int count, const Expr& lane) {
  Fields fields(count);
  for (int i = 0; i < count; ++i) fields[i] = buffer(lane, i);
  return fields;
}

// `x` is (step, lane) for rows, and (lane, step) for columns.
template <class Derived>
class ReadsBlock : public KernelGenerator<Derived> {
 public:
  GeneratorParam<ScanJob> variant{
      "variant", ScanJob::rows, {{"columns", ScanJob::columns}, {"rows", ScanJob::rows}}};

  GeneratorInput<Buffer<void, 2>> x{"x"};
  GeneratorInput<bool> reads_backwards{"reads_backwards"};  // For rows only.

 protected:
  [[nodiscard]] bool in_rows() const { return variant == ScanJob::rows; }
  Expr steps() { return x.dim(in_rows() ? 0 : 1).extent(); }
  Expr lanes() { return x.dim(in_rows() ? 1 : 0).extent(); }
  // In the order of memory, and in that of the scan.
  Expr stored(const Expr& step, const Expr& lane) {
    return widen(in_rows() ? x(step, lane) : x(lane, step));
  }
  Expr element(const Expr& step, const Expr& lane) {
    return stored(in_rows() ? in_direction(step, steps(), reads_backwards) : step, lane);
  }
};

class SurveyGenerator : public ReadsBlock<SurveyGenerator> {
 public:
  Input<Buffer<void, 2>> sums{"sums"};         // (lane, slot)
  Output<Buffer<void, 2>> surveys{"surveys"};  // (lane, field)
  // 1 if the quick kernel can take the block. If its values only rise too far, into how many pieces
  // an even ramp would have to be cut. Otherwise, more than the steps allow.
  Output<int> pieces{"pieces"};

  void configure() {
    x.set_type(type);
    sums.set_type(accumulator());
    surveys.set_type(accumulator());
  }

  void generate() {
    const Var lane("lane"), field("field");
    const auto value_and_size = [&](const Expr& step, const Expr& of_lane) {
      const Expr value = with_nan_too_large(stored(step, of_lane));
      return Fields{value, abs(value)};
    };
    Extremes extremes(value_and_size, steps(), in_rows() ? protocol::kFewestQuickSteps : 1);
    const Fields slots = fields_of_lane(sums, kRealScan.slots(), lane);
    const Block block{element(0, lane), element(min(1, steps() - 1), lane), extremes.whole(lane)[0],
                      extremes.whole(lane)[1]};
    const Survey found = survey(ExpSum::from_fields(slots), slots.back(), block);
    surveys(lane, field) = mux(field, found.fields());
    const RDom each_lane(0, lanes());
    pieces() = cast<int32_t>(maximum(surveys(each_lane, 0)));

    start_at_zero(x, sums, surveys);
    surveys.dim(0).set_extent(lanes());
    const LoopLevel each_tile = schedule_cpu_fields(surveys, protocol::kSurveyFields,
                                                    protocol::kFewestQuickLanes, !in_rows());
    if (in_rows()) return schedule_cpu_rows(extremes, each_tile);
    schedule_cpu_columns(extremes);
  }
};

// All of x is read before any of y is written, so they may be the same memory.
class QuickScanGenerator : public ReadsBlock<QuickScanGenerator> {
 public:
  // It is always one block. With 0, only x is prefetched.
  GeneratorParam<int> prefetch_distance{"prefetch_distance", 0};

  Input<Buffer<void, 2>> surveys{"surveys"};
  Input<int64_t> ahead{"ahead"};
  Input<bool> gives_values{"gives_values"};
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
    const Expr value = max(fused_log({own[0], own[1]}), found.floor);
    // Halide stores nothing for an undef.
    y_at(s.step, s.lane) = select(gives_values, round_to(type, value), undef(type));
    const Expr first = place_of(0);
    y_at(first, s.lane) = select(
        gives_values, select(found.is_first > 0, round_to(type, found.floor), y_at(first, s.lane)),
        undef(type));
  }

  void define_sums(const GroupedSum& s) {
    const Var slot("slot");
    const Survey found = survey_of(s.lane);
    Fields slots =
        ExpSum::of_total(s.total(s.lane), found.exponent, found.largest, found.largest).fields();
    const Expr last_value = widen(y_at(place_of(steps() - 1), s.lane));
    slots.push_back(only_if(gives_values, last_value, constant(accumulator(), -HUGE_VAL)));
    sums(s.lane, slot) = mux(slot, slots);
  }

  Func values_{"values"};
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::SurveyGenerator, quick_scan_survey)
HALIDE_REGISTER_GENERATOR(sylvite::generators::QuickScanGenerator, quick_scan)
