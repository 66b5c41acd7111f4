#include "schedules/passes/cuda/wide_access.h"

#include <vector>

#include "schedules/passes/pass.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

constexpr int kBytes = 16;

class WidenAccesses : public IRMutator {
  using IRMutator::visit;

  // Where the vector starts, in words of `bytes`; undefined unless it is made of whole ones.
  template <class Access>
  static Expr first_word(const Access& access, Type type, int bytes) {
    const Ramp* const ramp = access.index.template as<Ramp>();
    if (!access.param.defined() || ramp == nullptr || !is_const_one(ramp->stride) ||
        type.bytes() * type.lanes() % bytes != 0) {
      return {};
    }
    assume(is_const_one(access.predicate), "no lane of " + access.name + " is masked",
           access.predicate);
    // Strides are known only when the kernel runs, but a fixed step out of line shows here.
    const int elements = bytes / type.bytes();
    assume(!Facts().prove(ramp->base % elements != 0),
           "each vector of " + access.name + " is aligned", ramp->base);
    return ramp->base / elements;
  }

  Expr visit(const Load* load) override {
    const Expr first = first_word(*load, load->type, kBytes);
    if (!first.defined()) return IRMutator::visit(load);
    const Type word = load->type.with_lanes(kBytes / load->type.bytes());
    std::vector<Expr> words(load->type.lanes() / word.lanes());
    for (int i = 0; i < std::ssize(words); ++i) {
      words[i] = reinterpret(
          word, Load::make(UInt(128), load->name, first + i, {}, load->param, const_true(), {}));
    }
    return Shuffle::make_concat(words);
  }

  Stmt visit(const Store* store) override {
    const Type type = store->value.type();
    // Left as four stores, LLVM 21 writes these without rounding them, and past their end.
    const int bytes = type == Float(16, 4) ? kBytes / 2 : kBytes;
    const Expr first = first_word(*store, type, bytes);
    if (!first.defined()) return IRMutator::visit(store);
    const int lanes = bytes / type.bytes();
    const std::string name = unique_name("value");
    std::vector<Stmt> words(type.lanes() / lanes);
    for (int i = 0; i < std::ssize(words); ++i) {
      const Expr word = Shuffle::make_slice(Variable::make(type, name), i * lanes, 1, lanes);
      words[i] = Store::make(store->name, reinterpret(UInt(8 * bytes), word), first + i,
                             store->param, const_true(), {});
    }
    return LetStmt::make(name, mutate(store->value), Block::make(words));
  }
};

}  // namespace

void use_128_bit_accesses(Pipeline& pipeline) {
  add_pass(pipeline, "use_128_bit_accesses",
           [](const Stmt& whole) { return WidenAccesses().mutate(whole); });
}

}  // namespace sylvite::generators
