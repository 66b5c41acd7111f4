// Where an engine's results go. An algorithm defines the engine's stages and whatever follows them,
// and gives the last of those to the engine's schedule, which tiles it and computes the engine
// inside.
#pragma once

#include <Halide.h>

#include <string>
#include <utility>
#include <vector>

namespace sylvite::generators {

struct Consumer {
  Halide::Func func;
  Halide::Stage stage;  // The definition of `func` that reads the engine's results.
  // Its loops, in the order of the engine's own dimensions.
  std::vector<Halide::VarOrRVar> loops;

  // For a function with the engine's own dimensions. No schedule stores an element twice, so the
  // caller may pass one buffer as both an input and the output.
  static Consumer of(const Halide::Func& func) {
    const std::vector<Halide::Var> at = func.args();
    return {func, func, {at.begin(), at.end()}};
  }

  // For a function's last update, whose iterations never store different values to one element.
  static Consumer updating(Halide::Func func, std::vector<Halide::VarOrRVar> loops) {
    return {func, func.update(func.num_update_definitions() - 1).allow_race_conditions(),
            std::move(loops)};
  }

  [[nodiscard]] Halide::LoopLevel at(const Halide::VarOrRVar& loop) const { return {func, loop}; }
};

// A name for a part of `loop`. Halide wants the parts of an RVar to be RVars.
inline Halide::VarOrRVar part_of(const Halide::VarOrRVar& loop, const std::string& name) {
  return {name, loop.is_rvar};
}

}  // namespace sylvite::generators
