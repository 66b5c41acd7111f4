#include "schedules/passes/transpose.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "schedules/passes/lowering.h"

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

}  // namespace

void transpose_loads(Pipeline& pipeline, const OutputImageParam& source,
                     const std::string& across) {
  edit_innermost_loops(pipeline, "transpose loads", [=](const For& loop) {
    if (!loop.name.ends_with("." + across)) return Stmt();
    const Stmt body = inline_lets(loop.body);
    const Load& gather = *first_load(body, source.name());
    const int side = gather.type.lanes();
    const Expr starts = substitute(loop.name, loop.min, gather.index);

    std::vector<std::string> names(side);
    std::vector<Expr> rows(side);
    for (int row = 0; row < side; ++row) {
      names[row] = unique_name("row");
      rows[row] = Variable::make(gather.type, names[row]);
    }

    const std::vector<Expr> columns = transposed(rows);
    std::vector<Stmt> stores(side);
    for (int i = 0; i < side; ++i) {
      const Stmt store =
          replace_loads(body, source.name(), [&](const Load&) { return columns[i]; });
      stores[i] = substitute(loop.name, loop.min + i, store);
    }

    Stmt result = Block::make(stores);
    for (int row = 0; row < side; ++row) {
      result =
          LetStmt::make(names[row], load_from(gather, extract_lane(starts, row), side), result);
    }
    return result;
  });
}

void transpose_stores(Pipeline& pipeline, const OutputImageParam& destination,
                      const std::string& across, int side) {
  edit_innermost_loops(pipeline, "transpose stores", [=](const For& loop) {
    if (!loop.name.ends_with("." + across)) return Stmt();
    const std::string tile = unique_name("collected");
    const Expr position = Variable::make(Int(32), loop.name) - loop.min;
    const Stmt collect = replace_stores(loop.body, destination.name(), [&](const Store& store) {
      const int lanes = store.value.type().lanes();
      return Store::make(tile, store.value, Ramp::make(position * lanes, 1, lanes), {},
                         store.predicate, {});
    });
    Stmt found;
    replace_stores(inline_lets(loop.body), destination.name(),
                   [&](const Store& store) { return found = &store; });
    if (!found.defined()) return Stmt();
    const Store& scatter = *found.as<Store>();
    const Type type = scatter.value.type();
    const int length = static_cast<int>(as_const_int(loop.extent).value_or(0));
    _halide_user_assert(length > 0 && length % side == 0 && type.lanes() % side == 0)
        << loop.name << " is not made of whole squares\n";
    const Expr starts = substitute(loop.name, loop.min, scatter.index);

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
