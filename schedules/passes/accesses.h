// How passes read and rewrite the loads and stores of a loop's body.
#pragma once

#include <Halide.h>

#include <functional>
#include <string>
#include <vector>

namespace sylvite::generators {

// These point into the statement or expression that they were found in.
struct Accesses {
  explicit Accesses(const Halide::Internal::IRHandle& code);

  std::vector<const Halide::Internal::Load*> loads;  // No two are equal.
  std::vector<const Halide::Internal::Store*> stores;
  bool has_branches = false;

  [[nodiscard]] std::vector<const Halide::Internal::Load*> loads_of(
      const std::string& buffer) const;
  [[nodiscard]] std::vector<const Halide::Internal::Store*> stores_to(
      const std::string& buffer) const;
  // Whether these store to a buffer that `reader` loads from.
  [[nodiscard]] bool overwrite(const Accesses& reader) const;
};

using LoadEdit = std::function<Halide::Expr(const Halide::Internal::Load& load)>;
using StoreEdit = std::function<Halide::Internal::Stmt(const Halide::Internal::Store& store)>;

// Puts the values of a statement's own lets in place of their names. That can move a load past a
// store, so if the statement overwrites what it loads, the result is for reading and not for
// running.
Halide::Internal::Stmt inline_lets(const Halide::Internal::Stmt& body);

Halide::Internal::Stmt replace_loads(const Halide::Internal::Stmt& body, const std::string& buffer,
                                     const LoadEdit& edit);

Halide::Internal::Stmt replace_stores(const Halide::Internal::Stmt& body, const std::string& buffer,
                                      const StoreEdit& edit);

// Whether this is a loop over the schedule's variable of that name.
bool is_over(const Halide::Internal::For& loop, const std::string& variable);

Halide::Internal::Stmt with_body(const Halide::Internal::For& loop,
                                 const Halide::Internal::Stmt& body);

// A load of `lanes` neighbouring elements from the same buffer as `like`.
Halide::Expr load_from(const Halide::Internal::Load& like, const Halide::Expr& first, int lanes);

}  // namespace sylvite::generators
