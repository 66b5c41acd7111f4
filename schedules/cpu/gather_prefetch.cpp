#include "schedules/cpu/gather_prefetch.h"

#include <vector>

#include "schedules/lowering.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

// Halide's prefetch intrinsic is non-temporal, which would keep popular rows out of the cache.
Stmt prefetch(const Load& like, const Expr& index) {
  const Expr base = reinterpret<uint64_t>(Variable::make(Handle(), like.name));
  const Expr address = reinterpret(Handle(), base + cast<uint64_t>(index * like.type.bytes()));
  constexpr int kRead = 0, kAllLevels = 3, kData = 1;
  return Evaluate::make(
      Call::make(Int(32), "llvm.prefetch.p0", {address, kRead, kAllLevels, kData}, Call::Extern));
}

Stmt prefetch_vector(const Load& load, const Ramp& columns) {
  constexpr int kCacheLineBytes = 64;
  std::vector<Stmt> lines;
  for (int column = 0; column < columns.lanes; column += kCacheLineBytes / load.type.bytes()) {
    lines.push_back(prefetch(load, columns.base + column));
  }
  // A row that starts within a cache line ends in one more.
  lines.push_back(prefetch(load, columns.base + (columns.lanes - 1)));
  return Block::make(lines);
}

}  // namespace

void prefetch_gathered_rows(Pipeline& pipeline, const OutputImageParam& table,
                            const OutputImageParam& indices, int distance) {
  const auto look_ahead = [=](const Load& index) {
    const Expr last = cast(index.index.type(), indices.dim(0).extent() - 1);
    return load_from(index, min(index.index + distance, last), 1);
  };
  edit_innermost_loops(pipeline, "prefetch rows", [=](const For& loop) {
    const Stmt body = inline_lets(loop.body);
    // A quantised row also has some narrow loads, of its scale and then its bias.
    const Load* widest = nullptr;
    const Load* last = nullptr;
    replace_loads(body, table.name(), [&](const Load& load) {
      if (widest == nullptr || load.type.lanes() > widest->type.lanes()) widest = &load;
      return Expr(last = &load);
    });
    if (widest == nullptr || widest->index.as<Ramp>() == nullptr) return Stmt();
    Stmt prefetches = prefetch_vector(*widest, *widest->index.as<Ramp>());
    if (last->type != widest->type) {
      prefetches = Block::make(prefetches,
                               prefetch(*last, extract_lane(last->index, last->type.lanes() - 1)));
    }
    return with_body(loop,
                     Block::make(replace_loads(prefetches, indices.name(), look_ahead), loop.body));
  });
}

}  // namespace sylvite::generators
