#include "generators/scan/blocked_scan.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <stdexcept>
#include <utility>
#include <vector>

#include "generators/common/elements.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using Terms = std::function<Fields(const Expr& position)>;
using Plus = decltype(ScanForm::plus);

// Given a position and the sum before it, what to keep after the sum's fields.
using Annotate = std::function<Fields(const Expr& position, const Fields& sum)>;

// before(i, ...) = start + terms(0) + ... + terms(i - 1), for i up to and including `count`.
//
// If it `resumes`, it starts instead from what is in its last place. Halide has no way to say that
// one tile follows another, so the schedule gives each tile the memory of the one before.
void define_running(Func& before, const std::vector<Var>& at, const Plus& plus, const Fields& start,
                    const Terms& terms, int count, const Annotate& annotate = {},
                    const Expr& only_when = {}, const Expr& resumes = {}) {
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
  Tuple first(start);
  if (resumes.defined()) first = select(resumes, Tuple(fields_at(with_first(count))), first);
  with_first(i) =
      Tuple(annotated(select(i == 0, first, Tuple(plus(sum, terms(previous)))).as_vector()));
}

// Defines the stages from `quick_before` to `finished`, each for the current part.
class Tree {
 public:
  // `element` reads a step of the part. With `of_sums`, that is a sum already.
  Tree(BlockedScan& stages, const Blocking& blocking, ScanForm form, Terms element, bool of_sums)
      : s_(stages),
        blocking_(blocking),
        form_(std::move(form)),
        element_(std::move(element)),
        of_sums_(of_sums) {
    if (of_sums) return;
    if (form_.shortcut) {
      shortcut_ = *form_.shortcut;
      try_shortcut();
    } else {
      keep_terms();
    }
  }

  void sum_upwards(const Fields& carry) {
    FuncRef total = s_.part_total(s_.part, s_.lane, s_.tile, s_.slab);
    RDom step(0, steps());
    if (has_shortcut()) {
      const Fields quick = shortcut_.as_sum(first_element(), quick_total());
      total = select(shortcut_held(), Tuple(quick), Tuple(form_.empty()));
      step.where(!shortcut_held());
    } else {
      total = Tuple(form_.empty());
    }
    total = Tuple(form_.plus(fields_at(total), term(element_, step)));

    const int parts = blocking_.group_parts();
    define_running(
        s_.before_part, {s_.part, s_.group, s_.lane, s_.tile, s_.slab}, form_.plus, form_.empty(),
        [&](const Expr& part) {
          return fields_at(s_.part_total(s_.group * parts + part, s_.lane, s_.tile, s_.slab));
        },
        parts);
    define_running(
        s_.before_group, {s_.group, s_.lane, s_.tile, s_.slab}, form_.plus, carry,
        [&](const Expr& group) { return before_part(parts, group); }, blocking_.groups(), {}, {},
        s_.walked_tiles.defined() ? s_.walked_tiles > 1 && s_.tile > 0 : Expr());
  }

  // Step i of `finished` is for the sum before step i, so it has one more than the part.
  void finish(const Fields& carry, const Expr& exclusive, Type type) {
    Fields start = carry;
    if (blocking_.parts > 1 || s_.walked_tiles.defined()) {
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
      const Expr quick = shortcut_.value(first_element(), start, kept(max(s_.step - 1, 0)));
      values[0] =
          select(s_.step == 0, form_.value(start, {})[0], shortcut_held(), quick, values[0]);
    }
    const bool saturates = form_.description->overflow == protocol::Overflow::saturates;
    for (Expr& part : values) part = (saturates ? round_to_finite : round_to)(type, part);
    s_.finished(each_step()) = Tuple(values);
  }

 private:
  // Both the way up and the way down need them.
  void keep_terms() {
    Fields term = form_.term(element_(s_.step));
    std::erase_if(term, [](const Expr& field) { return !field.defined(); });
    s_.terms(each_step()) = Tuple(term);
  }

  void try_shortcut() {
    Expr later = element_(steps() - 1)[0];
    for (int step = steps() - 2; step > 0; --step) {
      later = select(shortcut_.adds_nothing(element_(step)[0]), later, element_(step)[0]);
    }
    s_.first(s_.part, s_.lane, s_.tile, s_.slab) =
        only_if(shortcut_.adds_nothing(element_(0)[0]), later, element_(0)[0]);
    const Expr first = s_.first(s_.part, s_.lane, s_.tile, s_.slab);
    const Expr zero = constant(form_.type, 0);
    const auto plus = [&](const Fields& sum, const Fields& x) {
      const Rounded total = shortcut_.plus(first, {sum[0], sum[1]}, x[0]);
      return Fields{total.sum, total.excess};
    };
    define_running(s_.quick_before, each_step(), plus, {zero, zero}, element_, steps());

    const FuncRef total = at(s_.quick_before, steps());
    const Expr step = min(s_.step, steps() - 1);
    s_.kept(each_step()) = select(s_.step < steps(),
                                  select(shortcut_.holds(first, total[0]),
                                         at(s_.quick_before, step + 1)[0], element_(step)[0]),
                                  mux(s_.step - steps(), {total[0], total[1], first}));
  }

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
      if (s_.terms.defined() && field.defined()) field = fields_at(at(s_.terms, step))[kept++];
    }
    return term;
  }

  [[nodiscard]] bool has_shortcut() const { return s_.kept.defined(); }
  [[nodiscard]] Expr kept(const Expr& step) const { return at(s_.kept, step); }
  [[nodiscard]] Rounded quick_total() const { return {kept(steps()), kept(steps() + 1)}; }
  [[nodiscard]] Expr first_element() const { return kept(steps() + 2); }
  [[nodiscard]] Expr shortcut_held() const {
    return shortcut_.holds(first_element(), quick_total().sum);
  }

  BlockedScan& s_;
  Blocking blocking_;
  ScanForm form_;
  ScanShortcut shortcut_;
  Terms element_;
  bool of_sums_;
};

// Turns the buffers' steps into those of the current part.
class Reader {
 public:
  Reader(BlockedScan& stages, const Blocking& blocking, const ScanForm& form,
         const BlockedInputs& inputs)
      : s_(stages), blocking_(blocking), form_(form), inputs_(inputs) {}

  Tree tree() {
    return {s_, blocking_, form_, inputs_.of_sums ? sums() : elements(), inputs_.of_sums};
  }

  [[nodiscard]] Fields carry() const {
    // The fields that are given together share a condition, and so a branch.
    const int initial = form_.description->initial_fields;
    Fields fields = form_.empty();
    for (int i = 0; i < form_.fields(); ++i) {
      const Expr is_given = inputs_.carried_fields > (i < initial ? 0 : initial);
      fields[i] = only_if(is_given, read(inputs_.carries, i, s_.tile), fields[i]);
    }
    return fields;
  }

  [[nodiscard]] Expr in_scan_order(const Expr& step) const {
    const int steps = blocking_.vector_steps;
    if (steps == 1) return step;
    return step / steps * steps + select(inputs_.reverse, steps - 1 - step % steps, step % steps);
  }

 private:
  // Past the ends it repeats the last lane or step, which only results that are not stored can see.
  [[nodiscard]] Expr read(const ImageParam& buffer, const Expr& piece, const Expr& step) const {
    return buffer(piece, min(step, buffer.dim(1).max()), min(s_.lane, buffer.dim(2).max()),
                  s_.slab);
  }

  void check_parts() const {
    const protocol::ScanDescription& description = *form_.description;
    const bool are_single =
        std::ranges::max(description.operand_parts) == 1 && description.value_parts == 1;
    if (blocking_.vector_steps > 1 && !are_single) {
      throw std::invalid_argument("rows of vectors need elements and values of one part each");
    }
    if (form_.shortcut && (!are_single || description.operands() != 1)) {
      throw std::invalid_argument("a shortcut needs one operand and a value, of one part each");
    }
  }

  [[nodiscard]] Expr first_step() const {
    return (s_.tile * blocking_.parts + s_.part) * blocking_.part_steps;
  }

  [[nodiscard]] Terms sums() const {
    return [this](const Expr& step) {
      Fields fields(form_.fields());
      for (int i = 0; i < form_.fields(); ++i) {
        fields[i] = read(inputs_.operands.front(), i, first_step() + step);
      }
      return fields;
    };
  }

  Terms elements() {
    check_parts();
    const int steps = blocking_.vector_steps;
    const Expr vector = first_step() / steps + s_.step / steps;
    Fields stored;
    for (int t = 0; t < form_.description->operands(); ++t) {
      for (int i = 0; i < form_.description->parts_of(t); ++i) {
        stored.push_back(read(inputs_.operands.at(t), s_.step % steps + i, vector));
      }
    }
    s_.elements(s_.step, s_.part, s_.lane, s_.tile, s_.slab) = Tuple(stored);
    return [this](const Expr& step) {
      Fields element =
          fields_at(s_.elements(in_scan_order(step), s_.part, s_.lane, s_.tile, s_.slab));
      for (Expr& part : element) part = widen(part);
      return element;
    };
  }

  BlockedScan& s_;
  const Blocking& blocking_;
  const ScanForm& form_;
  const BlockedInputs& inputs_;
};

void define_result(BlockedScan& s, const Fields& parts, int vector_steps) {
  s.result(s.piece, s.step, s.lane, s.slab) = mux(s.piece, parts);
  s.pieces = vector_steps * static_cast<int>(parts.size());
}

}  // namespace

BlockedScan blocked_scan(const ScanForm& form, const Blocking& blocking,
                         const BlockedInputs& inputs, Type type) {
  BlockedScan s;
  s.walked_tiles = inputs.walked_tiles;
  Reader reader(s, blocking, form, inputs);
  reader.tree().finish(reader.carry(), inputs.exclusive, type);

  const int steps = blocking.vector_steps;
  const int vectors = blocking.part_steps / steps;
  const Expr step = s.step % vectors * steps + (steps > 1 ? reader.in_scan_order(s.piece) : 0);
  const FuncRef values =
      s.finished(step + select(inputs.exclusive, 0, 1), s.step / vectors % blocking.parts, s.lane,
                 s.step / (vectors * blocking.parts), s.slab);
  define_result(s, fields_at(values), steps);
  return s;
}

BlockedScan totals_of_tiles(const ScanForm& form, const Blocking& blocking,
                            const BlockedInputs& inputs) {
  BlockedScan s;
  Reader reader(s, blocking, form, inputs);
  reader.tree().sum_upwards(form.empty());
  define_result(s, fields_at(s.before_group(blocking.groups(), s.lane, s.step, s.slab)), 1);
  return s;
}

}  // namespace sylvite::generators
