// What every pass is built on. A pass edits a pipeline's loops after Halide has lowered them, to do
// what no scheduling directive can say. A schedule adds it, and it runs when the kernel is
// generated.
//
// A pass that missed would leave a kernel quietly slower, and one that misread the loops would
// leave it wrong. So each states what it assumes with `assume`, and one that changes nothing is an
// error. Only this folder uses Halide's IR classes, which change between its releases.
#pragma once

#include <Halide.h>

#include <functional>
#include <string>

#include "schedules/passes/facts.h"

namespace sylvite::generators {

using PipelineEdit = std::function<Halide::Internal::Stmt(const Halide::Internal::Stmt& pipeline)>;

// Returns the loop's replacement, or an undefined Stmt to leave it alone.
using LoopEdit =
    std::function<Halide::Internal::Stmt(const Halide::Internal::For& loop, const Facts& facts)>;

// `name` is for error messages.
void add_pass(Halide::Pipeline& pipeline, const std::string& name, PipelineEdit edit);

// A pass that offers `edit` each loop that has no other inside it.
void add_loop_pass(Halide::Pipeline& pipeline, const std::string& name, LoopEdit edit);

// Within a pass, fails the build unless `holds`. `assumption` follows the words "assumes that".
void assume(bool holds, const std::string& assumption, const Halide::Expr& evidence = {});

}  // namespace sylvite::generators
