#include "schedules/passes/prefetch.h"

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

constexpr int kCacheLineBytes = 64;
constexpr int kCachedTableBytes = 256 << 10;

// Halide's prefetch intrinsic is non-temporal, which would keep popular rows out of the cache.
Stmt prefetch(const std::string& buffer, Type type, const Expr& index) {
  const Expr base = reinterpret<uint64_t>(Variable::make(Handle(), buffer));
  const Expr address = reinterpret(Handle(), base + cast<uint64_t>(index * type.bytes()));
  constexpr int kRead = 0, kAllLevels = 3, kData = 1;
  return Evaluate::make(
      Call::make(Int(32), "llvm.prefetch.p0", {address, kRead, kAllLevels, kData}, Call::Extern));
}

Stmt prefetch_vector(const Load& load, const Ramp& columns) {
  std::vector<Stmt> lines;
  for (int column = 0; column < columns.lanes; column += kCacheLineBytes / load.type.bytes()) {
    lines.push_back(prefetch(load.name, load.type, columns.base + column));
  }
  // A row that starts within a cache line ends in one more.
  lines.push_back(prefetch(load.name, load.type, columns.base + (columns.lanes - 1)));
  return Block::make(lines);
}

class PrefetchStreams : public IRMutator {
 public:
  PrefetchStreams(OutputImageParam buffer, Expr distance)
      : buffer_(std::move(buffer)), distance_(std::move(distance)) {}

 private:
  using IRMutator::visit;
  Stmt visit(const LetStmt* let) override {
    return after_reading(let->value, IRMutator::visit(let));
  }
  Stmt visit(const Store* store) override {
    return store->name == buffer_.name() ? after_prefetch(store->index, store)
                                         : after_reading(store->value, store);
  }

  [[nodiscard]] Stmt after_reading(const Expr& value, Stmt rest) const {
    if (value.type().is_scalar()) return rest;
    const Expr whole = substitute_in_all_lets(value);
    for (const Load* const load : Accesses(whole).loads_of(buffer_.name())) {
      rest = after_prefetch(load->index, rest);
    }
    return rest;
  }

  [[nodiscard]] Stmt after_prefetch(const Expr& index, Stmt rest) const {
    const Ramp* const vector = index.as<Ramp>();
    for (int i = 0; vector != nullptr && i < vector->lanes;
         i += kCacheLineBytes / buffer_.type().bytes()) {
      rest =
          Block::make(prefetch(buffer_.name(), buffer_.type(), vector->base + i + distance_), rest);
    }
    return rest;
  }

  OutputImageParam buffer_;
  Expr distance_;
};

}  // namespace

void prefetch_gathered_rows(Pipeline& pipeline, const OutputImageParam& table,
                            const OutputImageParam& indices, int distance) {
  const auto look_ahead = [=](const Load& index) {
    assume(index.type.is_scalar(), "each step reads one index", &index);
    const Expr last = cast(index.index.type(), indices.dim(0).extent() - 1);
    return load_from(index, min(index.index + distance, last), 1);
  };
  const Expr is_large = cast<int64_t>(table.dim(0).extent()) * table.dim(1).extent() >
                        kCachedTableBytes / table.type().bytes();
  add_loop_pass(pipeline, "prefetch_gathered_rows", [=](const For& loop, const Facts&) {
    const Stmt body = inline_lets(loop.body);
    const std::vector<const Load*> loads = Accesses(body).loads_of(table.name());
    if (loads.empty()) return Stmt();
    // A quantised row also has some narrow loads, of its scale and then its bias.
    const Load* const widest =
        *std::ranges::max_element(loads, {}, [](const Load* load) { return load->type.lanes(); });
    const Load* const last = loads.back();
    if (widest->index.as<Ramp>() == nullptr) return Stmt();
    assume(!Accesses(widest->index).loads_of(indices.name()).empty(),
           "the loop finds its row in " + indices.name(), widest->index);
    Stmt prefetches = prefetch_vector(*widest, *widest->index.as<Ramp>());
    if (last->type != widest->type) {
      prefetches = Block::make(
          prefetches,
          prefetch(last->name, last->type, extract_lane(last->index, last->type.lanes() - 1)));
    }
    prefetches = replace_loads(prefetches, indices.name(), look_ahead);
    return with_body(loop, Block::make(IfThenElse::make(is_large, prefetches), loop.body));
  });
}

void prefetch_streams(Pipeline& pipeline, const OutputImageParam& buffer, const Expr& distance) {
  add_pass(pipeline, "prefetch_streams",
           [=](const Stmt& whole) { return PrefetchStreams(buffer, distance).mutate(whole); });
}

}  // namespace sylvite::generators
