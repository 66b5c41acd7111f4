#include "schedules/passes/facts.h"

#include <ranges>

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

// Adds the least values that the pipeline's scalar inputs were declared with.
class InputRanges : public IRGraphVisitor {
 public:
  Scope<ConstantInterval> ranges;

 private:
  using IRGraphVisitor::visit;
  void visit(const Variable* variable) override {
    const Parameter& input = variable->param;
    if (!input.defined() || input.is_buffer() || ranges.contains(variable->name)) return;
    if (const auto least = as_const_int(input.min_value()); least && input.type() == Int(32)) {
      ranges.push(variable->name, {*least, INT32_MAX});
    }
  }
};

// Halide takes it that int32 never overflows, but its simplifier still stops at a cast to int64.
class WidenOperands : public IRGraphMutator {
  using IRGraphMutator::visit;
  Expr visit(const Cast* widened) override {
    if (widened->type != Int(64) || widened->value.type() != Int(32)) {
      return IRGraphMutator::visit(widened);
    }
    const auto wide = [&](const Expr& operand) { return mutate(cast<int64_t>(operand)); };
    if (const Add* const add = widened->value.as<Add>()) return wide(add->a) + wide(add->b);
    if (const Sub* const sub = widened->value.as<Sub>()) return wide(sub->a) - wide(sub->b);
    if (const Mul* const mul = widened->value.as<Mul>()) return wide(mul->a) * wide(mul->b);
    return widened;
  }
};

Expr reduced(const Expr& value) {
  return simplify(WidenOperands().mutate(simplify(lower_intrinsics(value))));
}

}  // namespace

bool Facts::prove(const Expr& condition) const {
  Expr whole = reduced(condition);
  for (const auto& [name, value] : lets_ | std::views::reverse) {
    if (is_const(whole)) break;
    // A load may have another value here than where the let read it.
    if (is_pure(value) && expr_uses_var(whole, name))
      whole = reduced(substitute(name, value, whole));
  }
  return is_const_one(whole);
}

Expr Facts::with_vectors_written_out(const Expr& value) const {
  Expr whole = value;
  for (const auto& [name, named] : lets_ | std::views::reverse) {
    if (named.type().is_vector() && is_pure(named)) whole = substitute(name, named, whole);
  }
  return whole;
}

ConstantInterval Facts::range_of(const Expr& value) const {
  if (const Call* const call = value.as<Call>()) {
    if (call->name == Call::buffer_get_extent) return {1, INT32_MAX};
    // By now Halide has turned some arithmetic into shifts and other intrinsics.
    if (const Expr plain = simplify(lower_intrinsics(value)); !plain.as<Call>())
      return range_of(plain);
  }
  // Halide's own analysis gives up on a sum or product that might pass int32, though none may.
  if (value.type() == Int(32)) {
    const auto in_int32 = [](const ConstantInterval& range) {
      return ConstantInterval::make_intersection(range, ConstantInterval::bounds_of_type(Int(32)));
    };
    if (const auto* const op = value.as<Add>()) return in_int32(range_of(op->a) + range_of(op->b));
    if (const auto* const op = value.as<Mul>()) return in_int32(range_of(op->a) * range_of(op->b));
    if (const auto* const op = value.as<Div>()) return in_int32(range_of(op->a) / range_of(op->b));
  }
  InputRanges inputs;
  inputs.ranges.set_containing_scope(&ranges_);
  value.accept(&inputs);
  return constant_integer_bounds(value, inputs.ranges);
}

template <class Let>
auto MutatorWithFacts::visit_let(const Let* let) {
  if (!let->value.type().is_int_or_uint()) return IRMutator::visit(let);
  const ScopedBinding range(facts.ranges_, let->name, facts.range_of(let->value));
  facts.lets_.emplace_back(let->name, let->value);
  auto result = IRMutator::visit(let);
  facts.lets_.pop_back();
  return result;
}

Stmt MutatorWithFacts::visit(const LetStmt* let) { return visit_let(let); }
Expr MutatorWithFacts::visit(const Let* let) { return visit_let(let); }

Stmt MutatorWithFacts::visit(const For* loop) {
  ConstantInterval values = facts.range_of(loop->min);
  const ConstantInterval last = facts.range_of(loop->min + loop->extent - 1);
  values.max_defined = last.max_defined;
  values.max = last.max;
  const ScopedBinding range(facts.ranges_, loop->name, values);
  return IRMutator::visit(loop);
}

}  // namespace sylvite::generators
