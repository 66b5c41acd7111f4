#include "schedules/passes/branches.h"

#include <utility>
#include <vector>

#include "schedules/passes/accesses.h"
#include "schedules/passes/pass.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

// For each store that outlives a loop's body, the conditions on the loop's variable that guard it.
class Guards : public IRVisitor {
 public:
  explicit Guards(std::string variable) : variable_(std::move(variable)) {}
  std::vector<Expr> all;

 private:
  using IRVisitor::visit;
  void visit(const IfThenElse* branch) override {
    if (branch->else_case.defined()) branch->else_case.accept(this);
    const bool counts = expr_uses_var(branch->condition, variable_);
    const ScopedValue inside(guard_, counts ? guard_ && branch->condition : guard_);
    branch->then_case.accept(this);
  }
  // Another stage that is computed inside the loop serves that iteration alone.
  void visit(const ProducerConsumer* stage) override {
    if (!stage->is_producer) IRVisitor::visit(stage);
  }
  void visit(const Store* /*store*/) override { all.push_back(guard_); }

  std::string variable_;
  Expr guard_ = const_true();
};

class MergeBranches : public IRMutator {
  using IRMutator::visit;
  Stmt visit(const Block* block) override {
    const Stmt first = mutate(block->first);
    const Stmt rest = mutate(block->rest);
    const Block* const more = rest.as<Block>();
    const IfThenElse* const a = first.as<IfThenElse>();
    const IfThenElse* const b = (more != nullptr ? more->first : rest).as<IfThenElse>();
    if (a == nullptr || b == nullptr || a->else_case.defined() || b->else_case.defined() ||
        !graph_equal(substitute_in_all_lets(a->condition), substitute_in_all_lets(b->condition))) {
      return Block::make(first, rest);
    }
    assume(!Accesses(a->then_case).overwrite(Accesses(a->condition)),
           "no branch writes what its condition reads", a->condition);
    const Stmt both = IfThenElse::make(a->condition, Block::make(a->then_case, b->then_case));
    return more != nullptr ? Block::make(both, more->rest) : both;
  }
};

}  // namespace

void trim_to_condition(Pipeline& pipeline, const std::string& variable) {
  add_loop_pass(pipeline, "trim_to_condition", [=](const For& loop, const Facts&) {
    if (!is_over(loop, variable)) return Stmt();
    const Stmt body = inline_lets(loop.body);
    Guards guards(loop.name);
    body.accept(&guards);
    assume(!guards.all.empty(), "the loop stores something");
    const Expr condition = guards.all.front();
    for (const Expr& guard : guards.all) {
      assume(graph_equal(guard, condition), "one condition guards all that the loop does", guard);
    }
    assume(!Accesses(body).overwrite(Accesses(condition)),
           "the loop does not write what its condition reads", condition);
    const Interval range = solve_for_outer_interval(condition, loop.name);
    assume(range.has_upper_bound(), "the condition gives the loop an end", condition);
    const Expr first = range.has_lower_bound() ? max(range.min, loop.min) : loop.min;
    return For::make(loop.name, first, min(range.max + 1, loop.min + loop.extent) - first,
                     loop.for_type, loop.partition_policy, loop.device_api, loop.body);
  });
}

void merge_repeated_branches(Pipeline& pipeline) {
  add_pass(pipeline, "merge_repeated_branches",
           [](const Stmt& whole) { return MergeBranches().mutate(whole); });
}

}  // namespace sylvite::generators
