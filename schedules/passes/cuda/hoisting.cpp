#include "schedules/passes/cuda/hoisting.h"

#include <bit>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "schedules/passes/pass.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

class KeepInside : public IRMutator {
 public:
  explicit KeepInside(const std::string& variable) : suffix_("." + variable) {}

 private:
  using IRMutator::visit;

  static bool is_address(const Expr& value) { return value.type() == Int(64); }

  Stmt visit(const LetStmt* let) override {
    // A load may have another value inside the loop.
    if (!is_pure(let->value) || (thread_.empty() && !is_address(let->value)))
      return IRMutator::visit(let);
    lets_.emplace_back(let->name, let->value);
    Stmt result = IRMutator::visit(let);
    lets_.pop_back();
    return result;
  }

  Stmt visit(const For* loop) override {
    if (loop->for_type == ForType::GPUThread) {
      const ScopedValue inside(thread_, loop->name);
      const ScopedValue counted(threads_, loop->extent);
      return IRMutator::visit(loop);
    }
    if (!loop->name.ends_with(suffix_)) return IRMutator::visit(loop);
    assume(!thread_.empty() && is_const_zero(loop->min), "each thread runs the loop from 0");

    Stmt body = loop->body;
    for (const auto& [name, value] : lets_ | std::views::reverse) {
      if (!is_address(value)) body = LetStmt::make(name, value, body);
    }
    // Written out, an address is one that use_cheap_indices can shorten.
    std::map<std::string, Expr> addresses;
    for (const auto& [name, value] : lets_) {
      if (is_address(value)) addresses[name] = substitute(addresses, value);
    }
    body = substitute(addresses, body);
    const auto threads = as_const_int(threads_);
    assume(threads.has_value(), "a block's size is fixed", threads_);
    // This is the thread again, since no loop runs 2^30 times. A compiler can see only its range.
    const Expr thread =
        Variable::make(Int(32), thread_) + (Variable::make(Int(32), loop->name) >> 30);
    const auto mask = static_cast<int>(std::bit_ceil<std::uint64_t>(threads.value_or(1)) - 1);
    body = LetStmt::make(thread_, thread & mask, body);
    return For::make(loop->name, loop->min, loop->extent, loop->for_type, loop->partition_policy,
                     loop->device_api, body);
  }

  std::string suffix_, thread_;
  Expr threads_;
  std::vector<std::pair<std::string, Expr>> lets_;
};

}  // namespace

void keep_addresses_inside(Pipeline& pipeline, const std::string& variable) {
  add_pass(pipeline, "keep_addresses_inside",
           [=](const Stmt& whole) { return KeepInside(variable).mutate(whole); });
}

}  // namespace sylvite::generators
