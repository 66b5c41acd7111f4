#include "schedules/passes/transpose.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "schedules/passes/accesses.h"
#include "schedules/passes/pass.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

// Swaps the two off-diagonal quarters of the square, then of each quarter, and so on. Only the
// first round crosses the halves of a vector, which is the slow kind of shuffle.
std::vector<Expr> transposed(std::vector<Expr> rows) {
  const int side = static_cast<int>(rows.size());
  for (int half = side / 2; half > 0; half /= 2) {
    std::vector<int> firsts(side), seconds(side);
    for (int lane = 0; lane < side; ++lane) {
      firsts[lane] = (lane & half) == 0 ? lane : side + lane - half;
      seconds[lane] = firsts[lane] + half;
    }
    for (int row = 0; row < side; ++row) {
      if ((row & half) != 0) continue;
      const std::vector<Expr> pair = {rows[row], rows[row + half]};
      rows[row] = Shuffle::make(pair, firsts);
      rows[row + half] = Shuffle::make(pair, seconds);
    }
  }
  return rows;
}

// The first element of each lane's row, for an access that walks rows as the loop goes on.
template <class Access>
Expr starts_of_rows(const Access& access, const For& loop, const Facts& facts) {
  assume(is_const_one(access.predicate), "no lane of " + access.name + " is masked",
         access.predicate);
  const Expr index = facts.with_vectors_written_out(access.index);
  const Expr next = substitute(loop.name, Variable::make(Int(32), loop.name) + 1, index);
  for (int lane = 0; lane < access.index.type().lanes(); ++lane) {
    assume(facts.prove(extract_lane(next, lane) - extract_lane(index, lane) == 1),
           access.name + " is contiguous along " + loop.name, access.index);
  }
  return substitute(loop.name, loop.min, access.index);
}

// What one gather would load in all of a loop's steps.
struct Square {
  const Load* gather;
  std::vector<std::pair<std::string, Expr>> rows;  // Each has a name.
  std::vector<Expr> columns;                       // In terms of those names.

  Square(const Load* gather, const For& loop, const Facts& facts) : gather(gather) {
    const int side = gather->type.lanes();
    assume(is_const(loop.extent, side), "the loop is as long as the vector", loop.extent);
    const Expr starts = starts_of_rows(*gather, loop, facts);
    for (int row = 0; row < side; ++row) {
      rows.emplace_back(unique_name("row"), load_from(*gather, extract_lane(starts, row), side));
      columns.push_back(Variable::make(gather->type, rows.back().first));
    }
    columns = transposed(columns);
  }
};

// One vector for each step of a loop, on the stack.
class Collected {
 public:
  Collected(Type type, const For& loop, int side)
      : type_(type), steps_(static_cast<int>(as_const_int(loop.extent).value_or(0))) {
    assume(steps_ > 0 && steps_ % side == 0 && type.lanes() % side == 0,
           "the loop is made of whole squares", loop.extent);
  }

  [[nodiscard]] int steps() const { return steps_; }
  [[nodiscard]] Expr load(const Expr& step, int lane, int lanes) const {
    return Load::make(type_.with_lanes(lanes), name_, place(step, lane, lanes), {}, {},
                      const_true(lanes), {});
  }
  [[nodiscard]] Stmt store(const Expr& step, int lane, const Expr& value) const {
    const int lanes = value.type().lanes();
    return Store::make(name_, value, place(step, lane, lanes), {}, const_true(lanes), {});
  }
  [[nodiscard]] Stmt around(const Stmt& body) const {
    return Allocate::make(name_, type_.element_of(), MemoryType::Stack, {steps_ * type_.lanes()},
                          const_true(), body);
  }

 private:
  [[nodiscard]] Expr place(const Expr& step, int lane, int lanes) const {
    return Ramp::make(simplify(step * type_.lanes() + lane), 1, lanes);
  }

  std::string name_ = unique_name("collected");
  Type type_;
  int steps_;
};

Expr position_in(const For& loop) { return Variable::make(Int(32), loop.name) - loop.min; }

// Fills `tile` with what `gather` would load at each step.
Stmt collect(const Load& gather, const Expr& starts, int side, const Collected& tile) {
  std::vector<Stmt> stores;
  std::vector<Expr> rows(side);
  for (int lane = 0; lane < gather.type.lanes(); lane += side) {
    for (int step = 0; step < tile.steps(); step += side) {
      for (int i = 0; i < side; ++i) {
        rows[i] = load_from(gather, extract_lane(starts, lane + i) + step, side);
      }
      const std::vector<Expr> columns = transposed(rows);
      for (int i = 0; i < side; ++i) stores.push_back(tile.store(step + i, lane, columns[i]));
    }
  }
  return Block::make(stores);
}

}  // namespace

void transpose_loads(Pipeline& pipeline, const std::vector<OutputImageParam>& sources,
                     const std::string& across) {
  add_loop_pass(pipeline, "transpose_loads", [=](const For& loop, const Facts& facts) {
    if (!is_over(loop, across)) return Stmt();
    const Stmt body = inline_lets(loop.body);
    const Accesses accesses(body);
    assume(!accesses.has_branches, "every step of the loop loads");
    assume(!accesses.overwrite(accesses), "the loop does not read what it writes");
    assume(!sources.empty(), "some buffer is contiguous along " + across);
    std::vector<Square> squares;
    for (const OutputImageParam& source : sources) {
      const std::vector<const Load*> gathers = accesses.loads_of(source.name());
      assume(!gathers.empty(), "the loop reads " + source.name());
      for (const Load* const gather : gathers) squares.emplace_back(gather, loop, facts);
    }

    std::vector<Stmt> steps(squares.front().columns.size(), body);
    for (int i = 0; i < std::ssize(steps); ++i) {
      for (const Square& square : squares) {
        steps[i] = replace_loads(steps[i], square.gather->name, [&](const Load& load) {
          return graph_equal(load, *square.gather) ? square.columns[i] : Expr(&load);
        });
      }
      steps[i] = substitute(loop.name, loop.min + i, steps[i]);
    }
    Stmt result = Block::make(steps);
    for (const Square& square : squares) {
      for (const auto& [name, row] : square.rows) result = LetStmt::make(name, row, result);
    }
    return result;
  });
}

void transpose_loads_ahead(Pipeline& pipeline, const std::vector<OutputImageParam>& sources,
                           const std::string& across, int side) {
  add_loop_pass(pipeline, "transpose_loads_ahead", [=](const For& loop, const Facts& facts) {
    if (!is_over(loop, across)) return Stmt();
    const Stmt original = inline_lets(loop.body);
    const Accesses accesses(original);
    Stmt body = original;
    std::vector<Collected> tiles;
    std::vector<Stmt> all;
    for (const OutputImageParam& source : sources) {
      for (const Load* const gather : accesses.loads_of(source.name())) {
        for (const Store* const store : accesses.stores_to(source.name())) {
          assume(facts.prove(store->index == gather->index),
                 "no step reads what another has stored to " + source.name(), gather->index);
        }
        const Collected& tile = tiles.emplace_back(gather->type, loop, side);
        all.push_back(collect(*gather, starts_of_rows(*gather, loop, facts), side, tile));
        body = replace_loads(body, source.name(), [&](const Load& load) {
          return graph_equal(load, *gather) ? tile.load(position_in(loop), 0, load.type.lanes())
                                            : Expr(&load);
        });
      }
    }
    if (tiles.empty()) return Stmt();
    const Accesses remaining(body);
    assume(!accesses.has_branches, "every step of the loop loads");
    assume(!remaining.overwrite(remaining), "the loop reads nothing else that it writes");
    all.push_back(with_body(loop, common_subexpression_elimination(body)));
    Stmt result = Block::make(all);
    for (const Collected& tile : tiles) result = tile.around(result);
    return result;
  });
}

void transpose_stores(Pipeline& pipeline, const OutputImageParam& destination,
                      const std::string& across, int side) {
  add_loop_pass(pipeline, "transpose_stores", [=](const For& loop, const Facts& facts) {
    if (!is_over(loop, across)) return Stmt();
    const Stmt body = inline_lets(loop.body);
    const Accesses accesses(body);
    const std::vector<const Store*> scatters = accesses.stores_to(destination.name());
    if (scatters.empty()) return Stmt();
    assume(scatters.size() == 1 && !accesses.has_branches,
           "every step stores to " + destination.name() + " just once");
    assume(accesses.loads_of(destination.name()).empty(),
           "the loop does not read " + destination.name());
    const Store& scatter = *scatters.front();
    const Type type = scatter.value.type();
    const Collected tile(type, loop, side);
    const Expr starts = starts_of_rows(scatter, loop, facts);

    const Stmt collecting = replace_stores(loop.body, destination.name(), [&](const Store& store) {
      return tile.store(position_in(loop), 0, store.value);
    });
    std::vector<Stmt> stores = {with_body(loop, collecting)};
    std::vector<Expr> rows(side);
    for (int lane = 0; lane < type.lanes(); lane += side) {
      for (int step = 0; step < tile.steps(); step += side) {
        for (int i = 0; i < side; ++i) rows[i] = tile.load(step + i, lane, side);
        const std::vector<Expr> columns = transposed(rows);
        for (int i = 0; i < side; ++i) {
          const Expr first = extract_lane(starts, lane + i) + step;
          stores.push_back(Store::make(scatter.name, columns[i],
                                       Ramp::make(first, make_one(first.type()), side),
                                       scatter.param, const_true(side), {}));
        }
      }
    }
    return tile.around(Block::make(stores));
  });
}

int square_side(Type type, int lanes) { return std::min(lanes, 32 / type.bytes()); }

}  // namespace sylvite::generators
