// Packing, which is a pipeline of its own. The runtime calls it before a `packed` kernel, to copy b
// into panels: strips of b's columns, each as wide as the kernel's tile and stored step by step of
// k.
//
// A buffer of panels is (member, column, group, panel, batch, outer). A group is the steps of k
// that one instruction multiplies, and a member is one of them. With plain floats, a group is one
// step.
#pragma once

#include <Halide.h>

#include <string>

namespace sylvite::generators {

// From a kernel's form: "pairs", "quads" or nothing.
int group_size(const std::string& form);

// How a group holds an element. Pairs are of bf16, or of int8 as int16, and fours are of int8.
Halide::Expr as_member(const Halide::Expr& stored, int group);
Halide::Expr widen_member(const Halide::Expr& member);

// x86's instruction for fours takes one operand unsigned, so its panels hold b + 128. Arm's does
// not.
bool has_offset_fours(const Halide::Target& target);

// Plain floats are widened.
Halide::Type panel_type(Halide::Type stored, int group, const Halide::Target& target);

// b as (n, k, batch, outer), with some value for each column past its last.
Halide::Func with_spare_columns(const Halide::ImageParam& b, const Halide::Target& target);

struct Panels {
  Halide::Var member{"member"}, column{"column"}, group{"group"}, panel{"panel"}, batch{"batch"},
      outer{"outer"};
  int size;  // Of a group.
  Halide::Func packed{"packed"};
};

Panels in_panels(const Halide::ImageParam& b, const Halide::Expr& width, int group,
                 const Halide::Target& target);

// Declares how one step of a panel lies. Steps may be any distance apart, so that a small b whose
// rows are contiguous can serve as its own panels.
void constrain_panels(Halide::OutputImageParam panels, const Halide::Expr& width, int group);

// The panels as (column, k, panel, batch, outer), in the accumulator's type.
Halide::Func read_panels(const Halide::ImageParam& panels, int group);

// A panel is `vectors` vectors of `lanes` wide.
void schedule_cpu(Panels& p, const Halide::OutputImageParam& b, const Halide::Expr& vectors,
                  int lanes, Halide::Pipeline pipeline);

}  // namespace sylvite::generators
