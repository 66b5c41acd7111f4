#include "generators/recurrence/quick_recurrence.h"

#include "generators/common/elements.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "protocol/recurrence.h"

namespace sylvite::generators {

using namespace Halide;
using protocol::kStepsInGroup;

namespace {

constexpr int kLast = kStepsInGroup - 1;

// From a member of a group to its step, or back.
Expr in_order(const Expr& member, const Expr& backwards) {
  return select(backwards, kLast - member, member);
}

RecurrenceColumns columns(const ImageParam& a, const ImageParam& b, Type out) {
  RecurrenceColumns s;
  s.each_step = RDom(0, b.dim(1).extent(), "each_step");
  const Expr factor = widen(a(s.lane, s.each_step, s.slab));
  const Expr added = widen(b(s.lane, s.each_step, s.slab));
  s.output(s.lane, s.step, s.slab) = Tuple(undef(out), undef(added.type()));
  const Expr before = s.output(s.lane, max(s.each_step - 1, 0), s.slab)[1];
  const Expr is_zero = reinterpret(UInt(factor.type().bits()), abs(factor)) == 0;
  const Expr h = select(is_zero, added, factor * before + added);
  s.output(s.lane, s.each_step, s.slab) = Tuple(round_to(out, h), h);
  return s;
}

// In each level, the later half of a run of steps takes on the total of its earlier half.
RecurrenceRows groups_of(const ImageParam& a, const ImageParam& b, const Expr& backwards) {
  RecurrenceRows s;
  s.backwards = backwards;
  s.each = RDom(0, kStepsInGroup, 0, b.dim(1).extent(), "each");
  s.levels.emplace_back("steps")(s.member, s.group, s.row) =
      Tuple(widen(b(s.member, s.group, s.row)), widen(a(s.member, s.group, s.row)));
  const Expr step = in_order(hidden_from_halide(s.member), backwards);
  for (int half = 1; half < kStepsInGroup; half *= 2) {
    const Func lower = s.levels.back();
    const Expr middle = (step & -2 * half) + half - 1;
    const FuncRef own = lower(s.member, s.group, s.row);
    const FuncRef before =
        lower(unsafe_promise_clamped(in_order(middle, backwards), 0, kLast), s.group, s.row);
    // With the select after the arithmetic, unused lanes would multiply whatever a register holds,
    // which is slow if that is subnormal.
    const Type type = accumulator_for(b.type());
    const Tuple earlier =
        select(step <= middle, Tuple(constant(type, 0), constant(type, 1)), Tuple(before));
    s.levels.emplace_back("level")(s.member, s.group, s.row) =
        Tuple(own[1] * earlier[0] + own[0], own[1] * earlier[1]);
  }
  return s;
}

// The output is the values and the state or, for totals, the product of the a's and the state.
RecurrenceRows rows(const ImageParam& a, const ImageParam& b, const Expr& backwards, Type out,
                    bool gives_totals) {
  RecurrenceRows s = groups_of(a, b, backwards);
  const Type wide = accumulator_for(b.type());
  const auto at = [&](const Expr& member, const Expr& group) {
    return s.output(member, group, s.row);
  };
  at(s.member, s.group) = Tuple(undef(out), undef(wide));
  // Every member carries the state, so that no shuffle lies between one group and the next.
  const RDom every(0, kStepsInGroup, "every");
  at(every, 0) = Tuple(gives_totals ? at(kLast, 0)[0] : undef(out), at(kLast, 0)[1]);

  const FuncRef within = s.levels.back()(s.each.x, s.each.y, s.row);
  const FuncRef total = s.levels.back()(in_order(kLast, backwards), s.each.y, s.row);
  const FuncRef before = at(s.each.x, max(s.each.y - 1, 0));
  Expr first = round_to(out, within[1] * before[1] + within[0]);
  if (gives_totals) {
    // A product that had become subnormal would stay so, and be slow on x86.
    const Expr product = total[1] * before[0];
    const Expr least = constant(wide, wide.bits() == 32 ? 0x1p-126 : 0x1p-1022);
    first = select(exact_less(abs(product), least), constant(wide, 0), product);
  }
  at(s.each.x, s.each.y) = Tuple(first, total[1] * before[1] + total[0]);
  return s;
}

template <class Derived>
class QuickGenerator : public PlainGenerator<Derived> {
 public:
  GeneratorInput<Buffer<void, 3>> a{"a"}, b{"b"};
  GeneratorOutput<Func> output{"output", 3};

 protected:
  void set_types(Type first_output) {
    a.set_type(this->type);
    b.set_type(this->type);
    output.set_type({first_output, this->accumulator()});
  }

  void give(const Func& stage) {
    output = stage;
    OutputImageParam first = stage.output_buffers().front();
    start_at_zero(a, b, first);
    allow_any_strides(a, b, first);
  }
};

class ColumnsGenerator : public QuickGenerator<ColumnsGenerator> {
 public:
  void configure() { set_types(second_type); }
  void generate() {
    RecurrenceColumns stages = columns(a, b, second_type);
    give(stages.output);
    schedule_cpu(stages, a, b, tile().lanes, get_pipeline());
  }
};

template <bool kGivesTotals>
class RowsGenerator : public QuickGenerator<RowsGenerator<kGivesTotals>> {
 public:
  void configure() {
    this->set_types(first_type());
    backwards_ = this->template add_input<bool>("backwards");
  }
  void generate() {
    RecurrenceRows stages = rows(this->a, this->b, *backwards_, first_type(), kGivesTotals);
    this->give(stages.output);
    schedule_cpu(stages, this->a, this->b, kGivesTotals, this->get_pipeline());
  }

 private:
  [[nodiscard]] Type first_type() const {
    return kGivesTotals ? this->accumulator() : this->second_type.value();
  }

  GeneratorInput<bool>* backwards_ = nullptr;
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::ColumnsGenerator, recurrence_columns)
HALIDE_REGISTER_GENERATOR(sylvite::generators::RowsGenerator<false>, recurrence_rows)
HALIDE_REGISTER_GENERATOR(sylvite::generators::RowsGenerator<true>, recurrence_row_totals)
