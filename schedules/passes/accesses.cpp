#include "schedules/passes/accesses.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

class FindAccesses : public IRGraphVisitor {
 public:
  explicit FindAccesses(Accesses& found) : found_(found) {}

 private:
  using IRGraphVisitor::visit;
  void visit(const Load* load) override {
    IRGraphVisitor::visit(load);
    const auto is_same = [&](const Load* other) { return graph_equal(*load, *other); };
    if (std::ranges::none_of(found_.loads, is_same)) found_.loads.push_back(load);
  }
  void visit(const Store* store) override {
    IRGraphVisitor::visit(store);
    found_.stores.push_back(store);
  }
  void visit(const IfThenElse* branch) override {
    IRGraphVisitor::visit(branch);
    found_.has_branches = true;
  }

  Accesses& found_;
};

template <class Access>
std::vector<const Access*> those_of(const std::vector<const Access*>& all,
                                    const std::string& buffer) {
  std::vector<const Access*> found;
  std::ranges::copy_if(all, std::back_inserter(found),
                       [&](const Access* access) { return access->name == buffer; });
  return found;
}

// These two keep shared subexpressions shared. As trees, a scan's would not fit in memory.
class InlineLets : public IRGraphMutator {
  using IRGraphMutator::visit;
  Stmt visit(const LetStmt* let) override {
    return graph_substitute(let->name, mutate(let->value), mutate(let->body));
  }
  Expr visit(const Let* let) override {
    return graph_substitute(let->name, mutate(let->value), mutate(let->body));
  }
};

class ReplaceLoads : public IRGraphMutator {
 public:
  ReplaceLoads(std::string buffer, LoadEdit edit)
      : buffer_(std::move(buffer)), edit_(std::move(edit)) {}

 private:
  using IRGraphMutator::visit;
  Expr visit(const Load* load) override {
    return load->name == buffer_ ? edit_(*load) : IRGraphMutator::visit(load);
  }

  std::string buffer_;
  LoadEdit edit_;
};

class ReplaceStores : public IRMutator {
 public:
  ReplaceStores(std::string buffer, StoreEdit edit)
      : buffer_(std::move(buffer)), edit_(std::move(edit)) {}

 private:
  using IRMutator::visit;
  Stmt visit(const Store* store) override { return store->name == buffer_ ? edit_(*store) : store; }

  std::string buffer_;
  StoreEdit edit_;
};

}  // namespace

Accesses::Accesses(const IRHandle& code) {
  FindAccesses finder(*this);
  code.accept(&finder);
}

std::vector<const Load*> Accesses::loads_of(const std::string& buffer) const {
  return those_of(loads, buffer);
}

std::vector<const Store*> Accesses::stores_to(const std::string& buffer) const {
  return those_of(stores, buffer);
}

bool Accesses::overwrite(const Accesses& reader) const {
  return std::ranges::any_of(
      stores, [&](const Store* store) { return !reader.loads_of(store->name).empty(); });
}

Stmt inline_lets(const Stmt& body) { return InlineLets().mutate(body); }

bool is_over(const For& loop, const std::string& variable) {
  // Halide renames a loop when it moves its start to 0.
  return loop.name.ends_with("." + variable) || loop.name.ends_with("." + variable + ".rebased");
}

Stmt replace_loads(const Stmt& body, const std::string& buffer, const LoadEdit& edit) {
  return ReplaceLoads(buffer, edit).mutate(body);
}

Stmt replace_stores(const Stmt& body, const std::string& buffer, const StoreEdit& edit) {
  return ReplaceStores(buffer, edit).mutate(body);
}

Stmt with_body(const For& loop, const Stmt& body) {
  return For::make(loop.name, loop.min, loop.extent, loop.for_type, loop.partition_policy,
                   loop.device_api, body);
}

Expr load_from(const Load& like, const Expr& first, int lanes) {
  const Expr index = lanes == 1 ? first : Ramp::make(first, make_one(first.type()), lanes);
  return Load::make(like.type.with_lanes(lanes), like.name, index, like.image, like.param,
                    const_true(lanes), {});
}

}  // namespace sylvite::generators
