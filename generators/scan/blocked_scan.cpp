#include "generators/scan/blocked_scan.h"

#include <functional>
#include <vector>

#include "generators/common/kernel_generator.h"
#include "generators/scan/close_sum.h"
#include "generators/scan/scan_form.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using Terms = std::function<Fields(const Expr& position)>;
using Plus = decltype(ScanForm::plus);

// Given a position and the sum before it, what to keep after the sum's fields.
using Annotate = std::function<Fields(const Expr& position, const Fields& sum)>;

// before(i, ...) = start + terms(0) + ... + terms(i - 1), for i up to and including `count`.
void define_running(Func& before, const std::vector<Var>& at, const Plus& plus, const Fields& start,
                    const Terms& terms, int count, const Annotate& annotate = {},
                    const Expr& only_when = {}) {
  RDom i(0, count + 1);
  if (only_when.defined()) i.where(only_when);
  const auto with_first = [&](const Expr& first) {
    std::vector<Expr> position(at.begin(), at.end());
    position.front() = first;
    return before(position);
  };
  const auto annotated = [&](Fields sum) {
    if (annotate) std::ranges::copy(annotate(i, sum), std::back_inserter(sum));
    return sum;
  };
  Fields unset = annotated(start);
  for (Expr& field : unset) field = undef(field.type());
  before(at) = Tuple(unset);

  const Expr previous = max(i - 1, 0);
  Fields sum = fields_at(with_first(previous));
  sum.resize(start.size());
  with_first(i) =
      Tuple(annotated(select(i == 0, Tuple(start), Tuple(plus(sum, terms(previous)))).as_vector()));
}

// Defines the stages from `close_before` to `finished`, each for the current part.
class Tree {
 public:
  // `element` reads a step of the part. With `of_sums`, that is a sum already.
  Tree(BlockedScan& stages, const Blocking& blocking, ScanForm form, Terms element, bool of_sums)
      : s_(stages),
        blocking_(blocking),
        form_(std::move(form)),
        element_(std::move(element)),
        of_sums_(of_sums) {}

  // Both the way up and the way down need them.
  void keep_terms() {
    Fields term = form_.term(element_(s_.step));
    std::erase_if(term, [](const Expr& field) { return !field.defined(); });
    s_.terms(each_step()) = Tuple(term);
  }

  void try_shortcut() {
    const CloseSum close(element_(0)[0]);
    const Expr zero = constant(form_.empty[0].type(), 0);
    const auto plus = [&](const Fields& sum, const Fields& x) {
      const Rounded total = close.plus({sum[0], sum[1]}, x[0]);
      return Fields{total.sum, total.excess};
    };
    define_running(s_.close_before, each_step(), plus, {zero, zero}, element_, steps());

    const FuncRef total = at(s_.close_before, steps());
    const Expr step = min(s_.step, steps() - 1);
    s_.kept(each_step()) =
        select(s_.step < steps(),
               select(close.holds(total[0]), at(s_.close_before, step + 1)[0], element_(step)[0]),
               mux(s_.step - steps(), {total[0], total[1], element_(0)[0]}));
  }

  void sum_upwards(const Fields& carry) {
    FuncRef total = s_.part_total(s_.part, s_.lane, s_.tile, s_.slab);
    RDom step(0, steps());
    if (has_shortcut()) {
      const ExpSum quick = close_sum().as_exp_sum(close_total());
      total = select(shortcut_held(), Tuple(quick.fields()), Tuple(form_.empty));
      step.where(!shortcut_held());
    } else {
      total = Tuple(form_.empty);
    }
    total = Tuple(form_.plus(fields_at(total), term(element_, step)));

    const int parts = blocking_.group_parts();
    define_running(
        s_.before_part, {s_.part, s_.group, s_.lane, s_.tile, s_.slab}, form_.plus, form_.empty,
        [&](const Expr& part) {
          return fields_at(s_.part_total(s_.group * parts + part, s_.lane, s_.tile, s_.slab));
        },
        parts);
    define_running(
        s_.before_group, {s_.group, s_.lane, s_.tile, s_.slab}, form_.plus, carry,
        [&](const Expr& group) { return before_part(parts, group); }, blocking_.groups());
  }

  // Step i of `finished` is for the sum before step i, so it has one more than the part.
  void finish(const Fields& carry, const Expr& exclusive, Type type) {
    Fields start = carry;
    if (blocking_.parts > 1) {
      sum_upwards(carry);
      const Expr group = s_.part / blocking_.group_parts();
      start = form_.plus(fields_at(s_.before_group(group, s_.lane, s_.tile, s_.slab)),
                         before_part(s_.part % blocking_.group_parts(), group));
    }
    const Terms element =
        has_shortcut() ? [this](const Expr& step) { return Fields{kept(step)}; } : element_;
    const auto value = [&](const Expr& step, const Fields& sum) {
      return of_sums_
                 ? sum
                 : form_.value(sum, element(clamp(step - select(exclusive, 0, 1), 0, steps() - 1)));
    };
    define_running(
        s_.before_step, each_step(), form_.plus, start,
        [&](const Expr& step) { return term(element, step); }, steps(), value,
        has_shortcut() ? !shortcut_held() : Expr());

    Fields values = fields_at(at(s_.before_step, s_.step));
    values.erase(values.begin(), values.begin() + form_.fields());
    if (has_shortcut()) {
      const ExpSum before = ExpSum::from_fields(start);
      const Expr quick = close_sum().log_after(before, kept(max(s_.step - 1, 0)), kept(0));
      values[0] = select(s_.step == 0, before.log(), shortcut_held(), quick, values[0]);
    }
    for (Expr& part : values) part = round_to_finite(type, part);
    s_.finished(each_step()) = Tuple(values);
  }

 private:
  [[nodiscard]] int steps() const { return blocking_.part_steps; }
  [[nodiscard]] std::vector<Var> each_step() const {
    return {s_.step, s_.part, s_.lane, s_.tile, s_.slab};
  }
  [[nodiscard]] FuncRef at(const Func& stage, const Expr& step) const {
    return stage(step, s_.part, s_.lane, s_.tile, s_.slab);
  }
  [[nodiscard]] Fields before_part(const Expr& part, const Expr& group) const {
    return fields_at(s_.before_part(part, group, s_.lane, s_.tile, s_.slab));
  }
  [[nodiscard]] Fields term(const Terms& element, const Expr& step) const {
    if (of_sums_) return element(step);
    Fields term = form_.term(element(step));
    for (int kept = 0; Expr& field : term) {
      if (s_.terms.defined() && field.defined()) field = at(s_.terms, step)[kept++];
    }
    return term;
  }

  [[nodiscard]] bool has_shortcut() const { return s_.kept.defined(); }
  [[nodiscard]] Expr kept(const Expr& step) const { return at(s_.kept, step); }
  [[nodiscard]] Rounded close_total() const { return {kept(steps()), kept(steps() + 1)}; }
  [[nodiscard]] CloseSum close_sum() const { return CloseSum(kept(steps() + 2)); }
  [[nodiscard]] Expr shortcut_held() const { return close_sum().holds(close_total().sum); }

  BlockedScan& s_;
  Blocking blocking_;
  ScanForm form_;
  Terms element_;
  bool of_sums_;
};

// The input is elements in `columns`, `rows` or rows of aligned `vectors`, or else it is sums, of
// which the result is the tiles' `totals` or the `carries` that precede each.
enum class Job { columns, rows, vectors, totals, carries };

// With `kValues` the output is the scan's values, and otherwise the fields of sums. Each buffer is
// (piece, step, lane, slab), and in one of vectors a step is a vector.
template <bool kValues>
class BlockedGenerator : public KernelGenerator<BlockedGenerator<kValues>> {
 public:
  GeneratorParam<Job> variant{"variant",
                              Job::columns,
                              {{"columns", Job::columns},
                               {"rows", Job::rows},
                               {"vectors", Job::vectors},
                               {"totals", Job::totals},
                               {"carries", Job::carries}}};

  GeneratorParam<int> part_steps{"part_steps", 16};

  GeneratorInput<Buffer<void, 4>> input{"input"};
  GeneratorInput<Buffer<void, 4>> extra{"extra"};
  GeneratorInput<Buffer<void, 4>> carries{"carries"};  // A step is a tile.
  GeneratorInput<bool> has_carries{"has_carries"};
  GeneratorInput<bool> exclusive{"exclusive"};
  GeneratorInput<bool> reverse{"reverse"};  // Within vectors. Negative strides do the rest.
  GeneratorOutput<Buffer<void, 4>> output{"output"};

  void configure() {
    input.set_type(this->type);
    extra.set_type(this->type);
    carries.set_type(this->accumulator());
    output.set_type(kValues ? this->type : this->accumulator());
  }

  void generate() {
    blocking_ = {.lanes = this->tile_vectors,
                 .parts = this->tile_rows / part_steps.value(),
                 .part_steps = part_steps,
                 .steps_adjacent =
                     variant == Job::rows || variant == Job::vectors || this->tile_vectors == 1,
                 .vector_steps = variant == Job::vectors ? 16 / input.type().bytes() : 1};
    form_ = scan_form(this->form, this->accumulator());

    Tree tree(s_, blocking_, form_, of_sums() ? read_sums() : read_elements(), of_sums());
    if (!of_sums() && this->form.value() == "real") tree.try_shortcut();
    if (!of_sums() && this->form.value() != "real") tree.keep_terms();
    if (kValues || variant == Job::carries) {
      tree.finish(read_carry(), exclusive, output.type());
      write(finished(), kValues ? blocking_.vector_steps : 1);
    } else {
      tree.sum_upwards(form_.empty);
      write(fields_at(s_.before_group(blocking_.groups(), s_.lane, s_.step, s_.slab)), 1);
    }

    start_at_zero(input, extra, carries, output);
    allow_any_strides(extra, carries);
    if (variant != Job::vectors) allow_any_strides(input);
    if (variant != Job::vectors || !kValues) allow_any_strides(output);
    schedule_cuda(s_, blocking_, this->get_pipeline());
  }

 private:
  [[nodiscard]] bool of_sums() const { return variant == Job::totals || variant == Job::carries; }

  // Past the ends it repeats the last lane or step, which only results that are not stored can see.
  Expr read(const GeneratorInput<Buffer<void, 4>>& buffer, const Expr& piece, const Expr& step) {
    return buffer(piece, min(step, buffer.dim(1).max()), min(s_.lane, buffer.dim(2).max()),
                  s_.slab);
  }

  Expr in_scan_order(const Expr& step) {
    const int steps = blocking_.vector_steps;
    if (steps == 1) return step;
    return step / steps * steps + select(reverse, steps - 1 - step % steps, step % steps);
  }

  Expr first_step() { return (s_.tile * blocking_.parts + s_.part) * blocking_.part_steps; }

  Terms read_sums() {
    return [this](const Expr& step) {
      Fields fields(form_.fields());
      for (int i = 0; i < form_.fields(); ++i) fields[i] = read(input, i, first_step() + step);
      return fields;
    };
  }

  Terms read_elements() {
    const int steps = blocking_.vector_steps;
    const Expr vector = first_step() / steps + s_.step / steps;
    Fields stored(form_.input_parts);
    for (int i = 0; i < form_.input_parts; ++i)
      stored[i] = read(input, s_.step % steps + i, vector);
    if (form_.has_extra) stored.push_back(read(extra, 0, vector));
    s_.elements(s_.step, s_.part, s_.lane, s_.tile, s_.slab) = Tuple(stored);
    return [this](const Expr& step) {
      Fields element =
          fields_at(s_.elements(in_scan_order(step), s_.part, s_.lane, s_.tile, s_.slab));
      for (Expr& part : element) part = widen(part);
      return element;
    };
  }

  Fields read_carry() {
    Fields fields = form_.empty;
    for (int i = 0; i < form_.fields(); ++i) {
      fields[i] = only_if(has_carries, read(carries, i, s_.tile), fields[i]);
    }
    return fields;
  }

  Fields finished() {
    const int steps = blocking_.vector_steps;
    const int vectors = blocking_.part_steps / steps;
    const Expr step = s_.step % vectors * steps + (steps > 1 ? in_scan_order(s_.piece) : 0);
    return fields_at(s_.finished(step + select(exclusive, 0, 1),
                                 s_.step / vectors % blocking_.parts, s_.lane,
                                 s_.step / (vectors * blocking_.parts), s_.slab));
  }

  void write(const Fields& parts, int steps) {
    s_.result(s_.piece, s_.step, s_.lane, s_.slab) = mux(s_.piece, parts);
    output = s_.result;
    output.dim(0).set_extent(steps * static_cast<int>(parts.size()));
  }

  BlockedScan s_;
  Blocking blocking_{};
  ScanForm form_;
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::BlockedGenerator<true>, blocked_scan)
HALIDE_REGISTER_GENERATOR(sylvite::generators::BlockedGenerator<false>, blocked_scan_sums)
