#include "schedules/passes/cheap_indices.h"

#include "protocol/table_description.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

// The low 32 bits of a sum of products.
Expr narrowed(const Expr& e) {
  const Type narrow = Int(32, e.type().lanes());
  if (const Add* const add = e.as<Add>()) return narrowed(add->a) + narrowed(add->b);
  if (const Sub* const sub = e.as<Sub>()) return narrowed(sub->a) - narrowed(sub->b);
  if (const Mul* const mul = e.as<Mul>()) return narrowed(mul->a) * narrowed(mul->b);
  if (const Ramp* const ramp = e.as<Ramp>()) {
    return Ramp::make(narrowed(ramp->base), narrowed(ramp->stride), ramp->lanes);
  }
  if (const Cast* const widened = e.as<Cast>(); widened && widened->value.type() == narrow) {
    return widened->value;
  }
  return cast(narrow, e);
}

class CheapenIndices : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const For* loop) override {
    const ScopedValue inside(in_kernel_, in_kernel_ || is_gpu(loop->for_type));
    return IRMutator::visit(loop);
  }

  template <class Operation>
  Expr divide(const Operation* op, Expr (*truncating)(Expr, Expr)) {
    if (!in_kernel_ || op->type != Int(32) || is_const(op->b)) return IRMutator::visit(op);
    return cast<int32_t>(truncating(cast<uint32_t>(mutate(op->a)), cast<uint32_t>(mutate(op->b))));
  }
  Expr visit(const Div* op) override { return divide(op, div_round_to_zero); }
  Expr visit(const Mod* op) override { return divide(op, mod_round_to_zero); }

  // A page and the place in it (see bag_lookup.h) need not pass through int32 to become an offset.
  Expr visit(const Cast* widened) override {
    const Cast* const narrow = widened->value.as<Cast>();
    if (widened->type == Int(64) && narrow != nullptr && narrow->value.type() == Int(64) &&
        (is_by_page(narrow->value.as<Div>()) || is_by_page(narrow->value.as<Mod>()))) {
      return mutate(narrow->value);
    }
    return IRMutator::visit(widened);
  }
  static bool is_by_page(const auto* op) {
    return op != nullptr && is_const(op->b, 1 << protocol::kPageBits);
  }

  Expr visit(const Load* load) override {
    if (!in_kernel_ || load->param.defined()) return IRMutator::visit(load);
    return Load::make(load->type, load->name, narrowed(mutate(load->index)), {}, {},
                      mutate(load->predicate), load->alignment);
  }

  Stmt visit(const Store* store) override {
    if (!in_kernel_ || store->param.defined()) return IRMutator::visit(store);
    return Store::make(store->name, mutate(store->value), narrowed(mutate(store->index)), {},
                       mutate(store->predicate), store->alignment);
  }

  bool in_kernel_ = false;
};

}  // namespace

void use_cheap_indices(Pipeline& pipeline) {
  pipeline.add_custom_lowering_pass(new CheapenIndices);
}

}  // namespace sylvite::generators
