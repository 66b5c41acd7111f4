#include "schedules/passes/fission.h"

#include <algorithm>
#include <utility>

#include "schedules/passes/accesses.h"
#include "schedules/passes/pass.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

// A carried buffer's value at each step, as the first loop leaves it for the second.
struct Kept {
  Expr value;  // In terms of those that were kept before the step.
  Expr reading;

  Kept(Expr kept, const Expr& position) : value(std::move(kept)) {
    const int lanes = value.type().lanes();
    reading = Load::make(value.type(), unique_name("kept"), Ramp::make(position * lanes, 1, lanes),
                         {}, {}, const_true(lanes), {});
  }
  [[nodiscard]] const Load& place() const { return *reading.as<Load>(); }
  [[nodiscard]] bool is_read_in(const Stmt& body) const {
    return !Accesses(body).loads_of(place().name).empty();
  }
  [[nodiscard]] Stmt store(const Expr& x) const {
    return Store::make(place().name, x, place().index, {}, place().predicate, {});
  }
};

Stmt without_stores(Stmt body, const std::vector<OutputImageParam>& buffers) {
  for (const OutputImageParam& buffer : buffers) {
    body = replace_stores(body, buffer.name(), [](const Store&) { return Evaluate::make(0); });
  }
  return body;
}

class ReadKept : public IRGraphMutator {
 public:
  explicit ReadKept(const std::vector<Kept>& kept) : kept_(kept) {}

  using IRGraphMutator::mutate;
  Expr mutate(const Expr& e) override {
    const auto found =
        std::ranges::find_if(kept_, [&](const Kept& each) { return graph_equal(each.value, e); });
    return found == kept_.end() ? IRGraphMutator::mutate(e) : found->reading;
  }

 private:
  const std::vector<Kept>& kept_;
};

// A step may update its results in place, so it loads all of them before it stores any.
Stmt with_results_loaded_first(const Stmt& body, const std::vector<OutputImageParam>& results) {
  const Accesses accesses(body);
  std::vector<std::pair<std::string, Expr>> loaded;
  Stmt rest = body;
  for (const OutputImageParam& buffer : results) {
    for (const Load* const old : accesses.loads_of(buffer.name())) {
      loaded.emplace_back(unique_name("old"), old);
      rest = replace_loads(rest, buffer.name(), [&](const Load& load) {
        return graph_equal(load, *old) ? Variable::make(load.type, loaded.back().first) : &load;
      });
    }
  }
  rest = common_subexpression_elimination(rest);
  for (const auto& [name, load] : loaded) rest = LetStmt::make(name, load, rest);
  return rest;
}

void check_roles(const For& loop, const Facts& facts, const Accesses& accesses,
                 const std::vector<OutputImageParam>& carried,
                 const std::vector<OutputImageParam>& results) {
  assume(!accesses.has_branches, "every step does the same");
  for (const OutputImageParam& buffer : carried) {
    const auto loads = accesses.loads_of(buffer.name());
    const auto stores = accesses.stores_to(buffer.name());
    assume(!loads.empty() && stores.size() == 1,
           "each step loads " + buffer.name() + " and stores it once");
    const Expr place = stores.front()->index;
    for (const Load* const load : loads) {
      assume(!expr_uses_var(place, loop.name) && facts.prove(load->index == place),
             buffer.name() + " stays in one place", load->index);
    }
  }
  for (const OutputImageParam& buffer : results) {
    assume(accesses.stores_to(buffer.name()).size() == 1,
           "each step stores " + buffer.name() + " once");
    for (const OutputImageParam& other : carried) {
      assume(Accesses(accesses.stores_to(other.name()).front()).loads_of(buffer.name()).empty(),
             other.name() + " does not depend on " + buffer.name());
    }
  }
  assume(accesses.stores.size() == carried.size() + results.size(), "the loop stores nothing else");
}

}  // namespace

void split_off_results(Pipeline& pipeline, const std::string& variable, int length,
                       const std::vector<OutputImageParam>& carried,
                       const std::vector<OutputImageParam>& results) {
  add_loop_pass(pipeline, "split_off_results", [=](const For& loop, const Facts& facts) {
    if (!is_over(loop, variable)) return Stmt();
    assume(facts.range_of(loop.extent) <= length, "the loop is no longer than it was told",
           loop.extent);
    const Stmt body = inline_lets(loop.body);
    check_roles(loop, facts, Accesses(body), carried, results);
    const Expr position = Variable::make(Int(32), loop.name) - loop.min;

    std::vector<Kept> before, after;
    Stmt second = body;
    for (const OutputImageParam& buffer : carried) {
      before.emplace_back(Accesses(second).loads_of(buffer.name()).front(), position);
      second =
          replace_loads(second, buffer.name(), [&](const Load&) { return before.back().reading; });
    }
    for (const OutputImageParam& buffer : carried) {
      replace_stores(second, buffer.name(), [&](const Store& store) {
        after.emplace_back(store.value, position);
        return &store;
      });
    }
    second = ReadKept(after).mutate(without_stores(second, carried));
    second = with_results_loaded_first(second, results);

    Stmt first = without_stores(loop.body, results);
    for (std::size_t i = 0; i < carried.size(); ++i) {
      if (before[i].is_read_in(second))
        first = Block::make(before[i].store(before[i].value), first);
      if (!after[i].is_read_in(second)) continue;
      first = replace_stores(first, carried[i].name(), [&](const Store& store) {
        return Block::make(after[i].store(store.value), &store);
      });
    }

    Stmt both = Block::make(with_body(loop, first), with_body(loop, second));
    before.insert(before.end(), after.begin(), after.end());
    for (const Kept& each : before) {
      if (!each.is_read_in(second)) continue;
      const Type type = each.value.type();
      both = Allocate::make(each.place().name, type.element_of(), MemoryType::Stack,
                            {length * type.lanes()}, const_true(), both);
    }
    return both;
  });
}

}  // namespace sylvite::generators
