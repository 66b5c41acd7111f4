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

}  // namespace

void transpose_loads(Pipeline& pipeline, const std::vector<OutputImageParam>& sources,
                     const std::string& across) {
  add_loop_pass(pipeline, "transpose_loads", [=](const For& loop, const Facts& facts) {
    if (!is_over(loop, across)) return Stmt();
    const Stmt body = inline_lets(loop.body);
    const Accesses accesses(body);
    assume(!accesses.has_branches, "every step of the loop loads");
    assume(!accesses.overwrite(accesses), "the loop does not read what it writes");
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
    const int length = static_cast<int>(as_const_int(loop.extent).value_or(0));
    assume(length > 0 && length % side == 0 && type.lanes() % side == 0,
           "the loop is made of whole squares", loop.extent);
    const Expr starts = starts_of_rows(scatter, loop, facts);

    const std::string tile = unique_name("collected");
    const Expr position = Variable::make(Int(32), loop.name) - loop.min;
    const Stmt collect = replace_stores(loop.body, destination.name(), [&](const Store& store) {
      return Store::make(tile, store.value, Ramp::make(position * type.lanes(), 1, type.lanes()),
                         {}, store.predicate, {});
    });
    std::vector<Stmt> stores = {with_body(loop, collect)};
    std::vector<Expr> rows(side);
    for (int lane = 0; lane < type.lanes(); lane += side) {
      for (int step = 0; step < length; step += side) {
        for (int i = 0; i < side; ++i) {
          rows[i] = Load::make(type.with_lanes(side), tile,
                               Ramp::make((step + i) * type.lanes() + lane, 1, side), {}, {},
                               const_true(side), {});
        }
        const std::vector<Expr> columns = transposed(rows);
        for (int i = 0; i < side; ++i) {
          const Expr first = extract_lane(starts, lane + i) + step;
          stores.push_back(Store::make(scatter.name, columns[i],
                                       Ramp::make(first, make_one(first.type()), side),
                                       scatter.param, const_true(side), {}));
        }
      }
    }
    return Allocate::make(tile, type.element_of(), MemoryType::Stack, {length * type.lanes()},
                          const_true(), Block::make(stores));
  });
}

int square_side(Type type, int lanes) { return std::min(lanes, 32 / type.bytes()); }

}  // namespace sylvite::generators
