#include "schedules/passes/cuda/cheap_indices.h"

#include <set>
#include <string>

#include "schedules/passes/pass.h"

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

class CheapenIndices : public MutatorWithFacts {
  using MutatorWithFacts::visit;

  Stmt visit(const For* loop) override {
    const ScopedValue inside(in_kernel_, in_kernel_ || is_gpu(loop->for_type));
    return MutatorWithFacts::visit(loop);
  }

  // What the host allocates may be too large for 32 bits.
  Stmt visit(const Allocate* allocation) override {
    if (!in_kernel_) allocated_by_host_.insert(allocation->name);
    return IRMutator::visit(allocation);
  }

  template <class Access>
  [[nodiscard]] bool is_kernels_own(const Access* access) const {
    return in_kernel_ && !access->param.defined() && !allocated_by_host_.contains(access->name);
  }

  template <class Operation>
  Expr divide(const Operation* op, Expr (*truncating)(Expr, Expr)) {
    if (!in_kernel_ || op->type != Int(32) || is_const(op->b)) return IRMutator::visit(op);
    assume(facts.range_of(op->a) >= 0, "no dividend can be negative", op->a);
    assume(facts.range_of(op->b) > 0, "every divisor is above 0", op->b);
    return cast<int32_t>(truncating(cast<uint32_t>(mutate(op->a)), cast<uint32_t>(mutate(op->b))));
  }
  Expr visit(const Div* op) override { return divide(op, div_round_to_zero); }
  Expr visit(const Mod* op) override { return divide(op, mod_round_to_zero); }

  Expr visit(const Load* load) override {
    if (!is_kernels_own(load)) return IRMutator::visit(load);
    return Load::make(load->type, load->name, narrowed(mutate(load->index)), {}, {},
                      mutate(load->predicate), load->alignment);
  }

  Stmt visit(const Store* store) override {
    if (!is_kernels_own(store)) return IRMutator::visit(store);
    return Store::make(store->name, mutate(store->value), narrowed(mutate(store->index)), {},
                       mutate(store->predicate), store->alignment);
  }

  bool in_kernel_ = false;
  std::set<std::string> allocated_by_host_;
};

class KeepPagesWide : public IRMutator {
 public:
  explicit KeepPagesWide(int page_bits) : page_size_(1 << page_bits) {}

 private:
  using IRMutator::visit;
  Expr visit(const Cast* widened) override {
    const Cast* const narrow = widened->value.as<Cast>();
    if (widened->type == Int(64) && narrow != nullptr && narrow->type == Int(32) &&
        narrow->value.type() == Int(64) &&
        (is_by_page(narrow->value.as<Div>()) || is_by_page(narrow->value.as<Mod>()))) {
      return mutate(narrow->value);
    }
    return IRMutator::visit(widened);
  }
  bool is_by_page(const auto* op) const { return op != nullptr && is_const(op->b, page_size_); }

  int page_size_;
};

}  // namespace

void use_cheap_indices(Pipeline& pipeline) {
  add_pass(pipeline, "use_cheap_indices",
           [](const Stmt& whole) { return CheapenIndices().mutate(whole); });
}

void keep_pages_wide(Pipeline& pipeline, int page_bits) {
  add_pass(pipeline, "keep_pages_wide", [=](const Stmt& whole) {
    constexpr int kAddressBits = 49;  // Of a CUDA device.
    assume(kAddressBits - page_bits < 32, "the number of any page fits int32");
    return KeepPagesWide(page_bits).mutate(whole);
  });
}

}  // namespace sylvite::generators
