// For the few things that Halide's scheduling directives cannot say: edits to the lowered loops.
#pragma once

#include <Halide.h>

#include <functional>
#include <string>

namespace sylvite::generators {

using LoopEdit = std::function<Halide::Internal::Stmt(const Halide::Internal::For& loop)>;
using LoadEdit = std::function<Halide::Expr(const Halide::Internal::Load& load)>;
using StoreEdit = std::function<Halide::Internal::Stmt(const Halide::Internal::Store& store)>;

// Offers `edit` each innermost loop; it returns a replacement, or an undefined Stmt. If it replaces
// none the build fails, since an edit that misses would only make the kernel quietly slower.
void edit_innermost_loops(Halide::Pipeline& pipeline, const std::string& purpose, LoopEdit edit);

// Trims the loop over `variable` to its `where`. Halide does not if that reads one stage, and
// another is computed inside the loop.
void trim_to_condition(Halide::Pipeline& pipeline, const std::string& variable);

// Makes one branch of each run of them that have the same condition, as an unrolled loop with a
// `where` leaves. No branch may write what the condition reads.
void merge_repeated_branches(Halide::Pipeline& pipeline);

// Puts the values of a statement's own lets in place of their names. That can move a load past a
// store, so unless there is only one store, the result is for reading and not for running.
Halide::Internal::Stmt inline_lets(const Halide::Internal::Stmt& body);

// Null if there is none. The result points into `body`.
const Halide::Internal::Load* first_load(const Halide::Internal::Stmt& body,
                                         const std::string& buffer);

Halide::Internal::Stmt replace_loads(const Halide::Internal::Stmt& body, const std::string& buffer,
                                     const LoadEdit& edit);

Halide::Internal::Stmt replace_stores(const Halide::Internal::Stmt& body, const std::string& buffer,
                                      const StoreEdit& edit);

Halide::Internal::Stmt with_body(const Halide::Internal::For& loop,
                                 const Halide::Internal::Stmt& body);

// A load of `lanes` elements from the same buffer as `like`.
Halide::Expr load_from(const Halide::Internal::Load& like, const Halide::Expr& first, int lanes);

}  // namespace sylvite::generators
