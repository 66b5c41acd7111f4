// What is known at one place in a lowered pipeline, from the lets and loops around it. A pass
// proves its assumptions from that.
#pragma once

#include <Halide.h>

#include <string>
#include <utility>
#include <vector>

namespace sylvite::generators {

class Facts {
 public:
  [[nodiscard]] bool prove(const Halide::Expr& condition) const;

  // The same value, with each vector that a let has named written out, so that its lanes show.
  [[nodiscard]] Halide::Expr with_vectors_written_out(const Halide::Expr& value) const;

  // A buffer's extent counts as at least 1, since the runtime passes no empty buffer.
  [[nodiscard]] Halide::Internal::ConstantInterval range_of(const Halide::Expr& value) const;

 private:
  friend class MutatorWithFacts;

  std::vector<std::pair<std::string, Halide::Expr>> lets_;  // Outermost first.
  Halide::Internal::Scope<Halide::Internal::ConstantInterval> ranges_;
};

// Keeps `facts` true of the place that it is visiting.
class MutatorWithFacts : public Halide::Internal::IRMutator {
 protected:
  using IRMutator::visit;
  Halide::Internal::Stmt visit(const Halide::Internal::For* loop) override;
  Halide::Internal::Stmt visit(const Halide::Internal::LetStmt* let) override;
  Halide::Expr visit(const Halide::Internal::Let* let) override;

  Facts facts;

 private:
  template <class Let>
  auto visit_let(const Let* let);
};

}  // namespace sylvite::generators
