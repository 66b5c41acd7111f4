#include "schedules/passes/lowering.h"

#include <utility>

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

class EditInnermostLoops : public IRMutator {
 public:
  explicit EditInnermostLoops(LoopEdit edit) : edit_(std::move(edit)) {}
  int edited = 0;

 private:
  using IRMutator::visit;
  Stmt visit(const For* loop) override {
    const int seen_before = ++seen_;
    Stmt visited = IRMutator::visit(loop);
    Stmt replacement = seen_ == seen_before ? edit_(*loop) : Stmt();
    if (!replacement.defined()) return visited;
    ++edited;
    return replacement;
  }

  LoopEdit edit_;
  int seen_ = 0;
};

class Pass : public IRMutator {
 public:
  Pass(std::string purpose, LoopEdit edit) : purpose_(std::move(purpose)), edit_(std::move(edit)) {}

  using IRMutator::mutate;
  Stmt mutate(const Stmt& pipeline) override {
    EditInnermostLoops loops(edit_);
    Stmt result = loops.mutate(pipeline);
    _halide_user_assert(loops.edited > 0) << "found no loop in which to " << purpose_ << "\n";
    return result;
  }

 private:
  std::string purpose_;
  LoopEdit edit_;
};

// The conditions of all branches that depend on a variable.
class Conditions : public IRVisitor {
 public:
  explicit Conditions(std::string variable) : variable_(std::move(variable)) {}
  Expr all = const_true();

 private:
  using IRVisitor::visit;
  void visit(const IfThenElse* branch) override {
    if (expr_uses_var(branch->condition, variable_)) all = all && branch->condition;
    IRVisitor::visit(branch);
  }

  std::string variable_;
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
    const Stmt both = IfThenElse::make(a->condition, Block::make(a->then_case, b->then_case));
    return more != nullptr ? Block::make(both, more->rest) : both;
  }
};

// These two keep shared subexpressions shared. As trees, a scan's would not fit in memory.
class InlineLets : public IRGraphMutator {
  using IRGraphMutator::visit;
  Stmt visit(const LetStmt* let) override {
    return graph_substitute(let->name, mutate(let->value), mutate(let->body));
  }
  Expr visit(const Let* let) override {
    return graph_substitute(let->name, mutate(let->value), mutate(let->body));
  }
};

class ReplaceLoads : public IRGraphMutator {
 public:
  ReplaceLoads(std::string buffer, LoadEdit edit)
      : buffer_(std::move(buffer)), edit_(std::move(edit)) {}

 private:
  using IRGraphMutator::visit;
  Expr visit(const Load* load) override {
    return load->name == buffer_ ? edit_(*load) : IRGraphMutator::visit(load);
  }

  std::string buffer_;
  LoadEdit edit_;
};

class ReplaceStores : public IRMutator {
 public:
  ReplaceStores(std::string buffer, StoreEdit edit)
      : buffer_(std::move(buffer)), edit_(std::move(edit)) {}

 private:
  using IRMutator::visit;
  Stmt visit(const Store* store) override { return store->name == buffer_ ? edit_(*store) : store; }

  std::string buffer_;
  StoreEdit edit_;
};

}  // namespace

void edit_innermost_loops(Pipeline& pipeline, const std::string& purpose, LoopEdit edit) {
  pipeline.add_custom_lowering_pass(new Pass(purpose, std::move(edit)));
}

void trim_to_condition(Pipeline& pipeline, const std::string& variable) {
  edit_innermost_loops(pipeline, "trim " + variable, [=](const For& loop) {
    if (!loop.name.ends_with("." + variable)) return Stmt();
    Conditions conditions(loop.name);
    inline_lets(loop.body).accept(&conditions);
    const Interval range = solve_for_outer_interval(conditions.all, loop.name);
    _halide_user_assert(range.has_upper_bound()) << "found no end for " << loop.name << "\n";
    const Expr first = range.has_lower_bound() ? max(range.min, loop.min) : loop.min;
    return For::make(loop.name, first, min(range.max + 1, loop.min + loop.extent) - first,
                     loop.for_type, loop.partition_policy, loop.device_api, loop.body);
  });
}

void merge_repeated_branches(Pipeline& pipeline) {
  pipeline.add_custom_lowering_pass(new MergeBranches);
}

Stmt inline_lets(const Stmt& body) { return InlineLets().mutate(body); }

const Load* first_load(const Stmt& body, const std::string& buffer) {
  const Load* first = nullptr;
  replace_loads(body, buffer, [&](const Load& load) {
    if (first == nullptr) first = &load;
    return Expr(&load);
  });
  return first;
}

Stmt replace_loads(const Stmt& body, const std::string& buffer, const LoadEdit& edit) {
  return ReplaceLoads(buffer, edit).mutate(body);
}

Stmt replace_stores(const Stmt& body, const std::string& buffer, const StoreEdit& edit) {
  return ReplaceStores(buffer, edit).mutate(body);
}

Stmt with_body(const For& loop, const Stmt& body) {
  return For::make(loop.name, loop.min, loop.extent, loop.for_type, loop.partition_policy,
                   loop.device_api, body);
}

Expr load_from(const Load& like, const Expr& first, int lanes) {
  const Expr index = lanes == 1 ? first : Ramp::make(first, make_one(first.type()), lanes);
  return Load::make(like.type.with_lanes(lanes), like.name, index, like.image, like.param,
                    const_true(lanes), {});
}

}  // namespace sylvite::generators
