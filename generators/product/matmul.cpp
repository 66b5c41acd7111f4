#include "generators/product/matmul.h"

#include "generators/common/maths.h"
#include "generators/product/panels.h"

namespace sylvite::generators {

using namespace Halide;

Matmul matmul(const Func& a, const Func& b, const Func& addend, const Expr& depth) {
  Matmul s;
  s.k = RDom(0, depth, "k");
  s.product(s.at()) += a(s.k, s.m, s.batch, s.outer) * b(s.n, s.k, s.batch, s.outer);
  s.result(s.at()) = addend(s.at()) + s.product(s.at());
  return s;
}

Matmul matmul_by_panels(const Func& a, const Func& b, int panel_width, const Func& addend,
                        const Expr& depth) {
  Matmul s;
  s.k = RDom(0, depth, "k");
  s.product(s.n, s.m, s.batch, s.outer, s.panel) +=
      a(s.k, s.m, s.batch, s.outer) * b(s.n, s.k, s.panel, s.batch, s.outer);
  s.result(s.at()) =
      addend(s.at()) + s.product(s.n % panel_width, s.m, s.batch, s.outer, s.n / panel_width);
  return s;
}

Func in_whole_vectors(const Func& operand, int k, const Expr& depth, int lanes) {
  const std::vector<Var> at = operand.args();
  std::vector<Expr> from(at.begin(), at.end());
  const Expr first = at[k] / lanes * lanes;
  from[k] = min(likely(first), depth - lanes) + at[k] % lanes;
  const Expr element = operand(from);
  Func whole(operand.name() + "_in_whole_vectors");
  whole(at) = select(first <= depth - lanes, likely(element),
                     select(from[k] < first, constant(element.type(), 0), element));
  return whole;
}

GroupedRows in_groups(const ImageParam& a, const Func& addend, int size, const Target& target) {
  GroupedRows g{.size = size};
  const Var n("n");
  const Expr depth = a.dim(0).extent();
  const Expr stored = a(min(likely(g.k), depth - 1), min(g.row, a.dim(1).max()), g.batch, g.outer);
  g.packed(g.k, g.row, g.batch, g.outer) = as_member(select(g.k < depth, likely(stored), 0), size);
  g.a(g.k, g.row, g.batch, g.outer) = widen_member(g.packed(g.k, g.row, g.batch, g.outer));

  g.depth = (depth + size - 1) / size * size;
  Expr corrected = addend(n, g.row, g.batch, g.outer);
  if (size == 4 && has_offset_fours(target)) {
    g.row_sum(g.row, g.batch, g.outer) += g.a(RDom(0, g.depth), g.row, g.batch, g.outer);
    corrected -= 128 * g.row_sum(g.row, g.batch, g.outer);
  }
  g.addend(n, g.row, g.batch, g.outer) = corrected;
  return g;
}

}  // namespace sylvite::generators
