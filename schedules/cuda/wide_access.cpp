#include "schedules/cuda/wide_access.h"

#include <vector>

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

constexpr int kBytes = 16;

class WidenAccesses : public IRMutator {
  using IRMutator::visit;

  // Where the vector starts, in units of 128 bits; undefined unless it is made of whole ones.
  static Expr first_word(const Parameter& buffer, const Expr& index, Type type) {
    const Ramp* const ramp = index.as<Ramp>();
    if (!buffer.defined() || ramp == nullptr || !is_const_one(ramp->stride) ||
        type.bytes() * type.lanes() % kBytes != 0) {
      return {};
    }
    return ramp->base / (kBytes / type.bytes());
  }

  Expr visit(const Load* load) override {
    const Expr first = first_word(load->param, load->index, load->type);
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
    const Expr first = first_word(store->param, store->index, type);
    if (!first.defined()) return IRMutator::visit(store);
    const int lanes = kBytes / type.bytes();
    const std::string name = unique_name("value");
    std::vector<Stmt> words(type.lanes() / lanes);
    for (int i = 0; i < std::ssize(words); ++i) {
      const Expr word = Shuffle::make_slice(Variable::make(type, name), i * lanes, 1, lanes);
      words[i] = Store::make(store->name, reinterpret(UInt(128), word), first + i, store->param,
                             const_true(), {});
    }
    return LetStmt::make(name, mutate(store->value), Block::make(words));
  }
};

}  // namespace

void use_128_bit_accesses(Pipeline& pipeline) {
  pipeline.add_custom_lowering_pass(new WidenAccesses);
}

}  // namespace sylvite::generators
