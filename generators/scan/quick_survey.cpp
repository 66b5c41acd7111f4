#include "generators/scan/quick_survey.h"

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

Expr masked_if(const Expr& condition, const Expr& value) {
  const Type type = value.type(), bits = UInt(type.bits());
  const int fraction_bits =
      type == Float(16) ? 10 : (type == bits ? 7 : (type.bits() == 32 ? 23 : 52));
  const Expr minus_infinity = bits.max() << fraction_bits;
  return reinterpret(type, select(condition, minus_infinity, reinterpret(bits, value)));
}

Fields fields_of_lane(const ImageParam& buffer, int count, const Expr& lane) {
  Fields fields(count);
  for (int i = 0; i < count; ++i) fields[i] = buffer(lane, i);
  return fields;
}

namespace {

using protocol::kRealScan;

struct Entry {
  Expr step;  // That after the block's last if there is no such entry, whose value is then -inf.
  Expr value;
};

// What a survey reads of one scan's block.
struct Block {
  Expr first_element;
  Entry first, second;
  Expr largest, least_size;
  // False if the entries are only taken to be the first two elements.
  bool was_searched;
};

Expr is_entry(const Expr& x) { return exact_less(x.type().min(), x); }

// Where the largest entry so far is 0, a result below log(sqrt(2)) must be accurate relative to
// itself, which takes the general kernel. `value` is the one before the block.
Expr may_be_near_zero(const ExpSum& before, const Expr& value, const Block& block) {
  constexpr double kNearZero = 0.35;
  constexpr double kEnoughBesideZero = -0.85;  // exp(0) + exp(this) is above sqrt(2).
  const auto number = [type = value.type()](double x) { return constant(type, x); };
  const auto is_positive = [&](const Expr& x) { return exact_less(number(0), x); };
  const Expr follows_zero = !is_positive(abs(before.largest));
  const Expr opens = !is_entry(value);
  const Expr beside_zero = select(
      opens, select(is_positive(abs(block.first.value)), block.first.value, block.second.value),
      value);
  const Expr enough = select(follows_zero, number(kNearZero), number(kEnoughBesideZero));
  return (follows_zero || !is_positive(block.least_size)) && exact_less(beside_zero, enough) &&
         !is_positive(select(opens, block.first.value, block.first_element));
}

// `last_value` is -inf if the scan has given none, as at the start of a segment.
Survey survey(const ExpSum& before, const Expr& last_value, const Block& block) {
  // The largest term is about 2^100, which leaves room to add up a block. The first sum is then at
  // least 2^-73, far above the terms that are flushed to 0.
  constexpr double kTopExponent = 100, kLargestRise = 120;

  const auto number = [type = last_value.type()](double x) { return constant(type, x); };
  const Expr value = select(is_entry(last_value), last_value, before.log());
  const Expr opens = !is_entry(value);
  const Expr highest = larger_or(block.largest, with_nan_too_large(value));
  const Expr top = select(is_entry(highest), highest, number(0));
  const Expr bottom = select(opens, block.first.value, larger_or(block.first_element, value));
  const Expr rise = top - select(is_entry(highest), bottom, number(0));
  const Expr is_in_range = exact_less(abs(top), number(kLargestQuickValue)) &&
                           exact_less(rise, number(kLargestQuickValue));
  Expr pieces =
      select(!is_in_range, number(protocol::kNotQuick), may_be_near_zero(before, value, block),
             number(protocol::kMayBeNearZero), rise / number(kLargestRise) + 1);

  const Expr has_two_entries = !opens && is_entry(before.runner_up);
  if (!block.was_searched) {
    const Expr is_found = is_entry(block.first.value) && (!opens || is_entry(block.second.value));
    pieces = select(has_two_entries || is_found, pieces, number(protocol::kMayBeMasked));
  }

  const Expr exponent = exponent_of_exp(top) - number(kTopExponent);
  const Expr scale = power_of_two(exact_sub(before.exponent, exponent));
  return {
      .pieces = pieces,
      .exponent = exponent,
      .start = {exact_mul(before.sum, scale), exact_mul(before.excess, scale)},
      .empty_steps = select(opens, block.first.step, number(0)),
      .exact_steps = select(has_two_entries, number(0), opens, block.second.step, block.first.step),
      .floor = select(opens, block.first.value, value),
      .largest = larger_or(block.largest, before.largest)};
}

// One that `kSearches` for each scan's first two entries is the slower, and is run only if need be.
template <bool kSearches>
class SurveyGenerator : public ReadsBlock<SurveyGenerator<kSearches>> {
 public:
  GeneratorInput<Buffer<void, 2>> sums{"sums"};         // (lane, slot)
  GeneratorOutput<Buffer<void, 2>> surveys{"surveys"};  // (lane, field)
  // 1 if the quick kernel can take the block. If its values only rise too far, into how many pieces
  // an even ramp would have to be cut. Otherwise, one of protocol/quick_scan.h's larger numbers.
  GeneratorOutput<int> pieces{"pieces"};

  void configure() {
    this->x.set_type(this->type);
    sums.set_type(this->accumulator());
    surveys.set_type(this->accumulator());
  }

  void generate() {
    const Var field("field");
    const Func extremes = extremes_of([&](const Expr& step, const Expr& lane) {
      const Expr value = with_nan_too_large(this->stored(step, lane));
      return Fields{value, abs(value)};
    });
    const Func first = step_after([](const Expr&) { return -1; }, 0);
    const Func second = step_after([&](const Expr& lane) { return first(lane); }, 1);
    const Fields slots = fields_of_lane(sums, kRealScan.slots(), lane_);
    const Block block{.first_element = this->element(0, lane_),
                      .first = entry_at(first(lane_)),
                      .second = entry_at(second(lane_)),
                      .largest = extremes(lane_)[0],
                      .least_size = extremes(lane_)[1],
                      .was_searched = kSearches};
    const Survey found = survey(ExpSum::from_fields(slots), slots.back(), block);
    surveys(lane_, field) = mux(field, found.fields());
    const RDom each_lane(0, this->lanes());
    pieces() = cast<int32_t>(maximum(surveys(each_lane, 0)));

    start_at_zero(this->x, sums, surveys);
    surveys.dim(0).set_extent(this->lanes());
    const LoopLevel each_tile = schedule_cpu_fields(surveys, protocol::kSurveyFields,
                                                    protocol::kFewestQuickLanes, !this->in_rows());
    for (Extremes& pass : passes_) {
      this->in_rows() ? schedule_cpu_rows(pass, each_tile) : schedule_cpu_columns(pass);
    }
  }

 private:
  Func extremes_of(const Extremes::OfStep& of_step) {
    const int width = this->in_rows() ? protocol::kFewestQuickSteps : 1;
    return passes_.emplace_back(of_step, this->steps(), width).whole;
  }

  // In each lane, the step of the first entry after `earlier`, or else just the `usual` one.
  Func step_after(const std::function<Expr(const Expr& lane)>& earlier, int usual) {
    if (!kSearches) return lambda(lane_, Expr(usual));
    const Type type = this->accumulator();
    const Func least = extremes_of([&](const Expr& place, const Expr& lane) {
      const Expr step = this->step_at(place);
      const Expr counts = is_entry(this->stored(place, lane)) && step > earlier(lane);
      return Fields{constant(type, 0), cast(type, select(counts, step, this->steps()))};
    });
    return lambda(lane_, cast<int32_t>(least(lane_)[1]));
  }

  Entry entry_at(const Expr& step) {
    const Expr element = this->element(clamp(step, 0, this->steps() - 1), lane_);
    return {cast(element.type(), step), masked_if(step >= this->steps(), element)};
  }

  Var lane_{"lane"};
  std::vector<Extremes> passes_;
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::SurveyGenerator<false>, quick_scan_survey)
HALIDE_REGISTER_GENERATOR(sylvite::generators::SurveyGenerator<true>, quick_scan_search)
