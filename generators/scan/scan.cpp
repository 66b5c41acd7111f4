#include "generators/scan/scan.h"

#include <algorithm>
#include <vector>

namespace sylvite::generators {

using namespace Halide;

namespace {

// Declares the output, of which only an initial state is written, and returns the sum before the
// current step.
Fields begin_scan(Scan& s, const ScanForm& form, const ScanInputs& inputs, int kept_fields,
                  const std::vector<Type>& result_types = {}) {
  s.fields = kept_fields;
  s.each_step = RDom(0, inputs.steps, "each_step");
  Fields untouched(kept_fields, undef(form.type));
  for (const Type type : result_types) untouched.push_back(undef(type));
  s.output(s.lane, s.step, s.slab) = Tuple(untouched);
  if (inputs.initial.defined()) {
    Fields start = untouched;
    std::copy_n(form.empty().begin(), kept_fields, start.begin());
    const Fields given = fields_at(inputs.initial(s.lane, s.slab));
    for (int i = 0; i < form.description->initial_fields; ++i) start[i] = given.at(i);
    s.output(s.lane, 0, s.slab) = Tuple(start);
  }
  // Since this may be the very step being written, Halide loads every field before it stores any.
  const Fields kept = fields_at(s.output(s.lane, max(s.each_step - 1, 0), s.slab));
  Fields before = form.empty();
  std::copy_n(kept.begin(), kept_fields, before.begin());
  return before;
}

Fields current(const Scan& s, const Func& stage) {
  return fields_at(stage(s.lane, s.each_step, s.slab));
}

Fields current_term(Scan& s, const ScanForm& form, const Func& input) {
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

Follower never_falling(Type type) {
  const auto raise = [](const Follower::Step& step) {
    return Fields(2, larger_or(step.stored[1], step.values[0]));
  };
  return {.types = {type, type}, .results = raise, .carried = 1};
}

Scan scan(const ScanForm& form, const ScanInputs& inputs, const Expr& exclusive,
          const Follower& follower) {
  Scan s;
  s.exclusive = exclusive;
  s.carried = follower.carried;
  const std::vector<Type> value_types(form.description->value_parts, form.type);
  const Fields before = begin_scan(s, form, inputs, form.description->value_fields,
                                   follower.results ? follower.types : value_types);
  Fields after = form.plus(before, current_term(s, form, inputs.elements));
  const Fields element = current(s, s.elements);
  Fields results =
      select(exclusive, Tuple(form.value(before, element)), Tuple(form.value(after, element)))
          .as_vector();
  if (follower.results) {
    const Fields outputs = current(s, s.output);
    results = follower.results({.lane = s.lane,
                                .step = s.each_step,
                                .slab = s.slab,
                                .values = results,
                                .stored = {outputs.begin() + s.fields, outputs.end()}});
  }
  after.resize(s.fields);
  after.insert(after.end(), results.begin(), results.end());
  s.output(s.lane, s.each_step, s.slab) = Tuple(after);
  return s;
}

Scan sums_of_elements(const ScanForm& form, const ScanInputs& inputs) {
  Scan s;
  const Fields before = begin_scan(s, form, inputs, form.fields());
  s.output(s.lane, s.each_step, s.slab) =
      Tuple(form.plus(before, current_term(s, form, inputs.elements)));
  return s;
}

Scan sums_of_sums(const ScanForm& form, const ScanInputs& totals) {
  Scan s;
  const Fields before = begin_scan(s, form, totals, form.fields());
  s.output(s.lane, s.each_step, s.slab) = Tuple(form.plus(before, current(s, totals.elements)));
  return s;
}

}  // namespace sylvite::generators
