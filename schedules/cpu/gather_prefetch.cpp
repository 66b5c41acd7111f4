#include "schedules/cpu/gather_prefetch.h"

#include <string>
#include <utility>
#include <vector>

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

constexpr int kCacheLineBytes = 64;

// The loads from one buffer that a loop's body makes itself, and not in a loop within it.
class DirectLoads : public IRGraphVisitor {
 public:
  explicit DirectLoads(std::string buffer) : buffer_(std::move(buffer)) {}
  std::vector<const Load*> found;

 private:
  using IRGraphVisitor::visit;
  void visit(const For* /*inner*/) override {}
  void visit(const Load* load) override {
    if (load->name == buffer_) found.push_back(load);
    IRGraphVisitor::visit(load);
  }

  std::string buffer_;
};

// Puts the values of a statement's lets in place of their names.
class InlineLets : public IRMutator {
  using IRMutator::visit;
  Stmt visit(const LetStmt* let) override {
    return mutate(substitute(let->name, let->value, let->body));
  }
  Expr visit(const Let* let) override {
    return mutate(substitute(let->name, let->value, let->body));
  }
  Stmt visit(const For* inner) override { return inner; }
};

class LookAhead : public IRMutator {
 public:
  LookAhead(const OutputImageParam& indices, int distance)
      : indices_(indices), distance_(distance) {}

 private:
  using IRMutator::visit;
  Expr visit(const Load* load) override {
    if (load->name != indices_.name()) return IRMutator::visit(load);
    const Expr last = cast(load->index.type(), indices_.dim(0).extent() - 1);
    return Load::make(load->type, load->name, min(load->index + distance_, last), load->image,
                      load->param, load->predicate, {});
  }

  OutputImageParam indices_;
  int distance_;
};

// Halide's prefetch intrinsic is non-temporal, which would keep popular rows out of the cache.
Stmt prefetch(const Load& like, const Expr& index) {
  const Type element = like.type.element_of();
  const Expr base = reinterpret<uint64_t>(Variable::make(Handle(), like.name));
  const Expr address = reinterpret(Handle(), base + cast<uint64_t>(index * element.bytes()));
  constexpr int kRead = 0, kAllLevels = 3, kData = 1;
  return Evaluate::make(
      Call::make(Int(32), "llvm.prefetch.p0", {address, kRead, kAllLevels, kData}, Call::Extern));
}

class PrefetchRows : public IRMutator {
 public:
  PrefetchRows(const OutputImageParam& table, LookAhead look_ahead)
      : table_(table.name()), look_ahead_(std::move(look_ahead)) {}
  int loops_changed = 0;

 private:
  using IRMutator::visit;
  Stmt visit(const For* loop) override {
    const Stmt plain = InlineLets().mutate(loop->body);
    DirectLoads loads(table_);
    plain.accept(&loads);
    if (loads.found.empty()) return IRMutator::visit(loop);

    const Load& load = *loads.found.front();
    const Ramp* columns = load.index.as<Ramp>();
    if (columns == nullptr) return loop;

    const Expr first = look_ahead_.mutate(columns->base);
    std::vector<Stmt> body;
    for (int column = 0; column < columns->lanes; column += kCacheLineBytes / load.type.bytes()) {
      body.push_back(prefetch(load, first + column));
    }
    // A row that starts within a cache line ends in one more.
    body.push_back(prefetch(load, first + (columns->lanes - 1)));
    body.push_back(loop->body);
    ++loops_changed;
    return For::make(loop->name, loop->min, loop->extent, loop->for_type, loop->partition_policy,
                     loop->device_api, Block::make(body));
  }

  std::string table_;
  LookAhead look_ahead_;
};

class Pass : public IRMutator {
 public:
  explicit Pass(PrefetchRows rows) : rows_(std::move(rows)) {}

  using IRMutator::mutate;
  Stmt mutate(const Stmt& pipeline) override {
    Stmt result = rows_.mutate(pipeline);
    _halide_user_assert(rows_.loops_changed > 0) << "found no gathered rows to prefetch\n";
    return result;
  }

 private:
  PrefetchRows rows_;
};

}  // namespace

void prefetch_gathered_rows(Pipeline& pipeline, const OutputImageParam& table,
                            const OutputImageParam& indices, int distance) {
  pipeline.add_custom_lowering_pass(new Pass(PrefetchRows(table, LookAhead(indices, distance))));
}

}  // namespace sylvite::generators
