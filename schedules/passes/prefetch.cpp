#include "schedules/passes/prefetch.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "protocol/bag.h"
#include "schedules/passes/accesses.h"
#include "schedules/passes/pass.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

constexpr int kCacheLineBytes = 64;
constexpr int kCachedTableBytes = 256 << 10;

// Halide's prefetch intrinsic is non-temporal, which would keep popular rows out of the cache.
constexpr int kAllLevels = 3, kFromSecondLevel = 2;
Stmt prefetch(const std::string& buffer, Type type, const Expr& index, int levels = kAllLevels) {
  const Expr base = reinterpret<uint64_t>(Variable::make(Handle(), buffer));
  const Expr address =
      reinterpret(Handle(), base + cast<uint64_t>(cast<int64_t>(index) * type.bytes()));
  constexpr int kRead = 0, kData = 1;
  return Evaluate::make(
      Call::make(Int(32), "llvm.prefetch.p0", {address, kRead, levels, kData}, Call::Extern));
}

Expr first_lane(const Expr& index) { return extract_lane(index, 0); }
Expr last_lane(const Expr& index) { return extract_lane(index, index.type().lanes() - 1); }

// `loads` are a row's neighbouring vectors in order, and then any of its scale and bias.
Stmt prefetch_lines(const std::vector<const Load*>& loads) {
  const Load& first =
      **std::ranges::max_element(loads, {}, [](const Load* load) { return load->type.lanes(); });
  const auto is_like_first = [&](const Load* load) { return load->type == first.type; };
  const int elements =
      first.type.lanes() * static_cast<int>(std::ranges::count_if(loads, is_like_first));
  std::vector<Stmt> lines;
  for (int column = 0; column < elements; column += kCacheLineBytes / first.type.bytes()) {
    lines.push_back(prefetch(first.name, first.type, first_lane(first.index) + column));
  }
  // A row that starts within a cache line ends in one more.
  if (elements > 1)
    lines.push_back(prefetch(first.name, first.type, last_lane(loads.back()->index)));
  return Block::make(lines);
}

const Load& index_of(const IRHandle& code, const GatheredRows& rows) {
  const std::vector<const Load*> named = Accesses(code).loads_of(rows.indices.name());
  assume(!named.empty(), "the loop finds its row in " + rows.indices.name());
  assume(named.front()->type.is_scalar(), "each step reads one index", named.front());
  return *named.front();
}

Expr look_ahead(const Load& index, int distance) {
  assume(distance <= protocol::kIndexRoom, "it looks no further ahead than the indices have room");
  return load_from(index, index.index + distance, 1);
}

Stmt looking_ahead(const Stmt& prefetches, const GatheredRows& rows, int distance) {
  return replace_loads(prefetches, rows.indices.name(),
                       [&](const Load& index) { return look_ahead(index, distance); });
}

Stmt if_large(const OutputImageParam& table, const Stmt& prefetches,
              int cached_bytes = kCachedTableBytes) {
  const Expr elements = cast<int64_t>(table.dim(0).extent()) * table.dim(1).extent();
  return IfThenElse::make(elements > cached_bytes / table.type().bytes(), prefetches);
}

Stmt after(const Stmt& prefetches, const For& loop) {
  return with_body(loop, Block::make(prefetches, loop.body));
}

// Offers `edit` each outermost loop that suits.
class EditLoops : public IRMutator {
 public:
  using Edit = std::function<Stmt(const For& loop)>;  // Gives an undefined Stmt to look inside.
  explicit EditLoops(Edit edit) : edit_(std::move(edit)) {}

 private:
  using IRMutator::visit;
  Stmt visit(const For* loop) override {
    const Stmt edited = edit_(*loop);
    return edited.defined() ? edited : IRMutator::visit(loop);
  }

  Edit edit_;
};

Stmt with_rows_prefetched(const For& loop, const GatheredRows& rows) {
  const Stmt body = inline_lets(loop.body);
  const std::vector<const Load*> loads = Accesses(body).loads_of(rows.table.name());
  if (loads.empty()) return &loop;
  index_of(loads.front()->index, rows);

  std::vector<Stmt> side_by_side;
  for (const Load* const load : loads) {
    for (int lane = 0; lane < load->type.lanes(); lane += kCacheLineBytes / load->type.bytes()) {
      side_by_side.push_back(prefetch(load->name, load->type, extract_lane(load->index, lane)));
    }
  }
  const Stmt inside = EditLoops([&](const For& inner) {
                        const auto step = static_cast<int>(loads.size());
                        return after(looking_ahead(Block::make(side_by_side), rows, step), inner);
                      }).mutate(loop.body);
  if (!inside.same_as(loop.body)) return with_body(loop, inside);

  const Stmt prefetches = looking_ahead(prefetch_lines(loads), rows, rows.distance);
  // With so few loads in a step, the processor looks far enough ahead to hide a near cache's
  // latency.
  constexpr int kFewLoads = 4, kNearBytes = 1 << 20;
  return after(if_large(rows.table, prefetches,
                        std::ssize(loads) <= kFewLoads ? kNearBytes : kCachedTableBytes),
               loop);
}

Stmt with_whole_row_prefetched(const For& loop, const GatheredRows& rows) {
  // Further along a row, the processor's own prefetcher has caught on.
  constexpr int kMostLines = 8;
  const Stmt body = inline_lets(loop.body);
  const OutputImageParam& table = rows.table;
  const int per_line = kCacheLineBytes / table.type().bytes();
  const Expr width = min(table.dim(0).extent(), kMostLines * per_line);
  const std::string line = unique_name("line");
  const Expr column = min(Variable::make(Int(32), line) * per_line, width - 1);
  const Expr row = cast<int64_t>(look_ahead(index_of(body, rows), rows.distance));
  const Stmt lines = For::make(
      line, 0, (width + 2 * per_line - 2) / per_line, ForType::Serial, Partition::Never,
      DeviceAPI::None, prefetch(table.name(), table.type(), row * table.dim(1).stride() + column));
  return after(if_large(table, lines), loop);
}

void add_row_pass(Pipeline& pipeline, const std::string& name, const GatheredRows& rows,
                  Stmt (*edit)(const For&, const GatheredRows&)) {
  add_pass(pipeline, name, [=](const Stmt& whole) {
    const auto if_over_indices = [&](const For& loop) {
      return is_over(loop, rows.variable) ? edit(loop, rows) : Stmt();
    };
    return EditLoops(if_over_indices).mutate(whole);
  });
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

void prefetch_gathered_rows(Pipeline& pipeline, const GatheredRows& rows) {
  add_row_pass(pipeline, "prefetch_gathered_rows", rows, with_rows_prefetched);
}

void prefetch_whole_rows(Pipeline& pipeline, const GatheredRows& rows) {
  add_row_pass(pipeline, "prefetch_whole_rows", rows, with_whole_row_prefetched);
}

void prefetch_next_rows(Pipeline& pipeline, const std::string& variable,
                        const OutputImageParam& buffer, int count) {
  const auto edit = [=](const For& loop) {
    if (!is_over(loop, variable)) return Stmt();
    Expr first;
    EditLoops([&](const For& walk) {
      const std::vector<const Load*> loads = Accesses(walk.body).loads_of(buffer.name());
      if (!loads.empty()) first = substitute(walk.name, walk.min, loads.front()->index);
      return Stmt(&walk);
    }).mutate(inline_lets(loop.body));
    assume(first.defined() && first.type().is_scalar(),
           "a loop inside reads " + buffer.name() + " singly");

    const Expr step = Variable::make(Int(32), loop.name) - loop.min;
    const Expr column = step * (kCacheLineBytes / buffer.type().bytes());
    std::vector<Stmt> lines;
    for (int row = count; row < 2 * count; ++row) {
      lines.push_back(prefetch(buffer.name(), buffer.type(),
                               first + cast<int64_t>(buffer.dim(1).stride()) * row + column));
    }
    // Rows of a line or two follow each other closely enough for the processor to see them coming.
    const Expr length = buffer.dim(0).extent();
    const Expr is_in_row = buffer.dim(0).stride() == 1 && column < length &&
                           length > 2 * kCacheLineBytes / buffer.type().bytes();
    return after(IfThenElse::make(is_in_row, Block::make(lines)), loop);
  };
  add_pass(pipeline, "prefetch_next_rows",
           [=](const Stmt& whole) { return EditLoops(edit).mutate(whole); });
}

void prefetch_at_each_step(Pipeline& pipeline, const std::string& variable,
                           const OutputImageParam& buffer, const Distances& distances) {
  const auto edit = [=](const For& loop) {
    if (!is_over(loop, variable)) return Stmt();
    const auto if_innermost = [&](const For& walk) {
      bool has_loops = false;
      EditLoops([&](const For& /*inner*/) { return has_loops = true, Stmt(); }).mutate(walk.body);
      const Stmt body = has_loops ? Stmt() : inline_lets(walk.body);
      const auto loads =
          has_loops ? std::vector<const Load*>() : Accesses(body).loads_of(buffer.name());
      if (loads.empty()) return Stmt();
      const Expr first = cast<int64_t>(first_lane(loads.front()->index));
      std::vector<Stmt> lines;
      const Expr step = Variable::make(Int(32), walk.name) - walk.min;
      for (const Expr& distance : distances(Variable::make(Int(32), loop.name), step)) {
        lines.push_back(prefetch(buffer.name(), buffer.type(), first + distance, kFromSecondLevel));
      }
      return after(Block::make(lines), walk);
    };
    return with_body(loop, EditLoops(if_innermost).mutate(loop.body));
  };
  add_pass(pipeline, "prefetch_at_each_step",
           [=](const Stmt& whole) { return EditLoops(edit).mutate(whole); });
}

void prefetch_streams(Pipeline& pipeline, const OutputImageParam& buffer, const Expr& distance) {
  add_pass(pipeline, "prefetch_streams",
           [=](const Stmt& whole) { return PrefetchStreams(buffer, distance).mutate(whole); });
}

}  // namespace sylvite::generators
