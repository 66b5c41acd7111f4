#include "generators/product/panels.h"

#include <map>
#include <vector>

#include "generators/common/elements.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

int group_size(const std::string& form) {
  return std::map<std::string, int>{{"", 1}, {"pairs", 2}, {"quads", 4}}.at(form);
}

Expr as_member(const Expr& stored, int group) {
  return stored.type() == Int(8) && group == 2 ? cast<int16_t>(stored) : stored;
}

Expr widen_member(const Expr& member) {
  // The instruction is matched only by Halide's own bfloat type.
  if (member.type() == UInt(16)) return cast<float>(reinterpret(BFloat(16), member));
  return cast<int32_t>(member);
}

bool has_offset_fours(const Target& target) { return target.arch == Target::X86; }

Type panel_type(Type stored, int group, const Target& target) {
  if (group == 1) return accumulator_for(stored);
  return group == 4 && has_offset_fours(target) ? UInt(8)
                                                : as_member(constant(stored, 0), group).type();
}

namespace {

// An element of b as it is stored, or some value for a column past its last. `at` starts with n.
Expr element_or_spare(const ImageParam& b, std::vector<Expr> at, const Target& target) {
  const Expr n = at[0], last = b.dim(0).max();
  at[0] = min(likely(n), last);
  Expr element = b(at);
  // Where the processor has one, a masked load is much the fastest way to a row's end.
  if (!target.has_feature(b.type().bits() < 32 ? Target::AVX512 : Target::AVX2)) return element;
  at[0] = unsafe_promise_clamped(n, 0, last);
  return select(b.dim(0).stride() == 1, masked_load(n <= last, b(at)), element);
}

}  // namespace

Func with_spare_columns(const ImageParam& b, const Target& target) {
  const Var n("n"), k("k"), batch("batch"), outer("outer");
  return lambda(n, k, batch, outer, widen(element_or_spare(b, {n, k, batch, outer}, target)));
}

Panels in_panels(const ImageParam& b, const Expr& width, int group, const Target& target) {
  Panels p{.size = group};
  FuncRef packed = p.packed(p.member, p.column, p.group, p.panel, p.batch, p.outer);
  const Expr n = p.panel * width + p.column;
  if (group == 1) {
    packed = with_spare_columns(b, target)(n, p.group, p.batch, p.outer);
    return p;
  }
  const Expr k = p.group * group + p.member;
  const Expr depth = b.dim(1).extent();
  const Expr stored = element_or_spare(b, {n, min(likely(k), depth - 1), p.batch, p.outer}, target);
  const Expr member = as_member(select(k < depth, likely(stored), 0), group);
  packed = group == 4 && has_offset_fours(target) ? reinterpret<uint8_t>(member) ^ 128 : member;
  return p;
}

void constrain_panels(OutputImageParam panels, const Expr& width, int group) {
  start_at_zero(panels);
  panels.dim(0).set_extent(group);
  panels.dim(1).set_extent(width).set_stride(group);
}

Func read_panels(const ImageParam& panels, int group) {
  const Var column("column"), k("k"), panel("panel"), batch("batch"), outer("outer");
  const Expr member = panels(k % group, column, k / group, panel, batch, outer);
  return lambda(column, k, panel, batch, outer, group == 1 ? member : widen_member(member));
}

namespace {

// The width is an argument, so that one kernel serves every tile, tuned ones included.
class PanelsGenerator : public PlainGenerator<PanelsGenerator> {
 public:
  Input<Buffer<void, 4>> b{"b"};
  Input<int> vectors{"vectors", 1, 1, 1 << 10};
  Output<Buffer<void, 6>> panels{"panels"};

  void configure() {
    b.set_type(type);
    panels.set_type(panel_type(type, group_size(form), get_target()));
  }

  void generate() {
    const Expr width = vectors * tile().lanes;
    Panels stages = in_panels(b, width, group_size(form), get_target());
    panels = stages.packed;
    start_at_zero(b);
    allow_any_strides(b);
    constrain_panels(stages.packed.output_buffer(), width, stages.size);
    panels.dim(2).set_stride(width * stages.size);
    schedule_cpu(stages, ImageParam(b), vectors, tile().lanes, get_pipeline());
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::PanelsGenerator, panels)
