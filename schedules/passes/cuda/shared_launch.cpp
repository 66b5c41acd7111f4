#include "schedules/passes/cuda/shared_launch.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "schedules/passes/accesses.h"
#include "schedules/passes/pass.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

// Knows the lets around the statement that it is at.
class MutatorWithLets : public IRMutator {
 protected:
  using IRMutator::visit;
  Stmt visit(const LetStmt* let) override {
    lets.push_back(let);
    Stmt result = IRMutator::visit(let);
    lets.pop_back();
    return result;
  }

  std::vector<const LetStmt*> lets;
};

struct Guest {
  const For* threads = nullptr;
  std::vector<const LetStmt*> lets;
};

class TakeOutGuest : public MutatorWithLets {
 public:
  explicit TakeOutGuest(const std::string& name) : prefix_(name + ".") {}

  Guest guest;

 private:
  using MutatorWithLets::visit;
  Stmt visit(const For* loop) override {
    // By now a loop of threads has lost its Func's name.
    const ScopedValue inside(in_guest_, in_guest_ || loop->name.starts_with(prefix_));
    if (!in_guest_ || !is_gpu(loop->for_type)) return IRMutator::visit(loop);
    if (loop->for_type == ForType::GPUThread) {
      assume(guest.threads == nullptr, "the guest has one loop of threads");
      guest = {loop, lets};
    } else {
      assume(is_const_one(loop->extent), "the guest is a single block", loop->extent);
      assume(!stmt_uses_var(loop->body, loop->name), "the guest does not ask which block it is");
      mutate(loop->body);
    }
    return Evaluate::make(0);
  }

  std::string prefix_;
  bool in_guest_ = false;
};

class PutInGuest : public MutatorWithLets {
 public:
  explicit PutInGuest(Guest guest) : guest_(std::move(guest)) {}

  int hosts = 0;

 private:
  using MutatorWithLets::visit;
  Stmt visit(const For* loop) override {
    const Expr position = Variable::make(Int(32), loop->name) - loop->min;
    if (loop->for_type == ForType::GPUBlock) {
      const ScopedValue inside(is_first_block_, is_first_block_ && position == 0);
      return IRMutator::visit(loop);
    }
    if (loop->for_type != ForType::GPUThread) return IRMutator::visit(loop);
    assume(equal(loop->extent, guest_.threads->extent), "all blocks are of one size", loop->extent);
    ++hosts;
    const Stmt work = IfThenElse::make(simplify(is_first_block_), guest_work(position));
    return with_body(*loop, Block::make(work, loop->body));
  }

  [[nodiscard]] Stmt guest_work(const Expr& position) const {
    const For& threads = *guest_.threads;
    Stmt work = substitute(threads.name, simplify(threads.min + position), threads.body);
    for (const LetStmt* const let : guest_.lets | std::views::reverse) {
      const auto has_name = [&](const LetStmt* other) { return other->name == let->name; };
      if (std::ranges::any_of(lets, has_name) || !stmt_uses_var(work, let->name)) continue;
      assume(is_pure(let->value), "the host works out nothing for the guest alone", let->value);
      work = LetStmt::make(let->name, let->value, work);
    }
    return work;
  }

  Guest guest_;
  Expr is_first_block_ = const_true();
};

}  // namespace

void run_in_first_block(Pipeline& pipeline, const std::string& guest) {
  add_pass(pipeline, "run_in_first_block", [=](const Stmt& whole) {
    TakeOutGuest taking(guest);
    const Stmt others = taking.mutate(whole);
    assume(taking.guest.threads != nullptr, guest + " has a kernel");
    PutInGuest putting(taking.guest);
    Stmt result = putting.mutate(others);
    assume(putting.hosts > 0, "there is another kernel");
    return result;
  });
}

}  // namespace sylvite::generators
