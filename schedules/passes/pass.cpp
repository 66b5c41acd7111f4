#include "schedules/passes/pass.h"

#include <sstream>
#include <stdexcept>
#include <utility>

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

struct UntrueAssumption : std::logic_error {
  using std::logic_error::logic_error;
};

class Pass : public IRMutator {
 public:
  Pass(std::string name, PipelineEdit edit) : name_(std::move(name)), edit_(std::move(edit)) {}

  using IRMutator::mutate;
  Stmt mutate(const Stmt& pipeline) override {
    Stmt result;
    try {
      result = edit_(pipeline);
    } catch (const UntrueAssumption& untrue) {
      _halide_user_assert(false) << name_ << " assumes that " << untrue.what() << "\n";
    }
    _halide_user_assert(!graph_equal(result, pipeline)) << name_ << " changed nothing\n";
    return result;
  }

 private:
  std::string name_;
  PipelineEdit edit_;
};

class EditInnermostLoops : public MutatorWithFacts {
 public:
  explicit EditInnermostLoops(const LoopEdit& edit) : edit_(edit) {}

 private:
  using MutatorWithFacts::visit;
  Stmt visit(const For* loop) override {
    const int seen_before = ++seen_;
    Stmt visited = MutatorWithFacts::visit(loop);
    Stmt replacement = seen_ == seen_before ? edit_(*loop, facts) : Stmt();
    return replacement.defined() ? replacement : visited;
  }

  const LoopEdit& edit_;
  int seen_ = 0;
};

}  // namespace

void add_pass(Pipeline& pipeline, const std::string& name, PipelineEdit edit) {
  pipeline.add_custom_lowering_pass(new Pass(name, std::move(edit)));
}

void add_loop_pass(Pipeline& pipeline, const std::string& name, LoopEdit edit) {
  add_pass(pipeline, name, [edit = std::move(edit)](const Stmt& whole) {
    return EditInnermostLoops(edit).mutate(whole);
  });
}

void assume(bool holds, const std::string& assumption, const Expr& evidence) {
  if (holds) return;
  std::ostringstream message;
  message << assumption;
  if (evidence.defined()) message << ", but it found " << evidence;
  throw UntrueAssumption(message.str());
}

}  // namespace sylvite::generators
