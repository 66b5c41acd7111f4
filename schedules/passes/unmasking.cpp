#include "schedules/passes/unmasking.h"

#include "schedules/passes/pass.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

class Unmask : public IRMutator {
  using IRMutator::visit;
  Expr visit(const Load* load) override {
    if (load->type.is_scalar() || is_const_one(load->predicate)) return IRMutator::visit(load);
    const Expr whole = Load::make(load->type, load->name, load->index, load->image, load->param,
                                  const_true(load->type.lanes()), load->alignment);
    const Expr wants_all = VectorReduce::make(VectorReduce::And, load->predicate, 1);
    return Call::make(load->type, Call::if_then_else, {wants_all, whole, load},
                      Call::PureIntrinsic);
  }
};

}  // namespace

void try_whole_vectors_first(Pipeline& pipeline) {
  add_pass(pipeline, "try_whole_vectors_first",
           [](const Stmt& whole) { return Unmask().mutate(whole); });
}

}  // namespace sylvite::generators
