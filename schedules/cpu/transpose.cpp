#include "schedules/cpu/transpose.h"

#include <string>
#include <vector>

#include "schedules/lowering.h"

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

void transpose_in_registers(Pipeline& pipeline, const OutputImageParam& source, const Var& across) {
  edit_innermost_loops(pipeline, "transpose", [=](const For& loop) {
    if (!loop.name.ends_with("." + across.name())) return Stmt();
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

}  // namespace sylvite::generators
