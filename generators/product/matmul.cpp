#include "generators/product/matmul.h"

#include "generators/common/elements.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

Matmul matmul(const Func& a, const Func& b, const Func& addend, const Expr& depth) {
  Matmul s;
  s.k = RDom(0, depth, "k");
  const std::vector<Var> at = {s.n, s.m, s.batch, s.outer};
  s.product(at) += a(s.k, s.m, s.batch, s.outer) * b(s.n, s.k, s.batch, s.outer);
  s.result(at) = addend(at) + s.product(at);
  return s;
}

Panels in_panels(const Func& b, int panel_width) {
  Panels p;
  const Var n("n");
  p.packed(p.column, p.k, p.panel, p.batch, p.outer) =
      b(p.panel * panel_width + p.column, p.k, p.batch, p.outer);
  p.b(n, p.k, p.batch, p.outer) = p.packed(n % panel_width, p.k, n / panel_width, p.batch, p.outer);
  return p;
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

Groups in_groups(const ImageParam& a, const ImageParam& b, const Func& addend, int size,
                 int panel_width) {
  Groups g{.size = size};
  const Var n("n");
  const Expr depth = a.dim(0).extent();
  const bool is_bf16 = a.type() == UInt(16);
  const Type wide = accumulator_for(a.type());
  const auto packed = [&](const Expr& k, const Expr& stored) {
    const Expr padded = select(k < depth, likely(stored), 0);
    return is_bf16 || size == 4 ? padded : cast<int16_t>(padded);
  };
  // The instruction is matched only by Halide's own bfloat type.
  const auto operand = [&](const Expr& x) {
    return cast(wide, is_bf16 ? reinterpret(BFloat(16), x) : x);
  };

  g.packed_a(g.k, g.row, g.batch, g.outer) =
      packed(g.k, a(min(likely(g.k), depth - 1), min(g.row, a.dim(1).max()), g.batch, g.outer));
  g.a(g.k, g.row, g.batch, g.outer) = operand(g.packed_a(g.k, g.row, g.batch, g.outer));

  const Expr k = g.k * size + g.member;
  const Expr element = packed(k, b(min(likely(g.panel * panel_width + g.column), b.dim(0).max()),
                                   min(likely(k), depth - 1), g.batch, g.outer));
  g.packed_b(g.member, g.column, g.k, g.panel, g.batch, g.outer) =
      size == 4 ? reinterpret<uint8_t>(element) ^ 128 : element;
  g.b(n, g.k, g.batch, g.outer) = operand(
      g.packed_b(g.k % size, n % panel_width, g.k / size, n / panel_width, g.batch, g.outer));

  g.depth = (depth + size - 1) / size * size;
  Expr corrected = addend(n, g.row, g.batch, g.outer);
  if (size == 4) {
    g.row_sum(g.row, g.batch, g.outer) += g.a(RDom(0, g.depth), g.row, g.batch, g.outer);
    corrected -= 128 * g.row_sum(g.row, g.batch, g.outer);
  }
  g.addend(n, g.row, g.batch, g.outer) = corrected;
  return g;
}

namespace {

// The sizes are n, m, k, batch and outer, and then 1 if b is contiguous along k.
void estimate_product(const std::array<int, 6>& sizes, auto& a, auto& b, auto& addend, auto& out) {
  const auto [n, m, k, batch, outer, b_is_transposed] = sizes;
  a.set_estimates({{0, k}, {0, m}, {0, batch}, {0, outer}});
  b.set_estimates({{0, n}, {0, k}, {0, batch}, {0, outer}});
  addend.set_estimates({{0, n}, {0, m}, {0, batch}, {0, outer}});
  out.set_estimates({{0, n}, {0, m}, {0, batch}, {0, outer}});
  if (b_is_transposed != 0) b.dim(0).set_stride(Expr()).dim(1).set_stride(1);
}

class MatmulGenerator : public KernelGenerator<MatmulGenerator> {
 public:
  enum class Method { packed, streaming, dot };
  GeneratorParam<Method> variant{
      "variant",
      Method::packed,
      {{"packed", Method::packed}, {"streaming", Method::streaming}, {"dot", Method::dot}}};

  // Except in groups, only b may hold 16-bit floats: every element of a is broadcast many times, so
  // the runtime widens it once beforehand.
  Input<Buffer<void, 4>> a{"a"};
  Input<Buffer<void, 4>> b{"b"};
  Input<Buffer<void, 4>> addend{"addend"};  // May be the output: no element is written twice.
  Input<int> task_columns{"task_columns", 1, 1, 1 << 20};
  Input<int> task_rows{"task_rows", 1, 1, 1 << 20};
  Input<int> task_batches{"task_batches", 1, 1, 1 << 20};
  Output<Buffer<void, 4>> output{"output"};

  void configure() {
    a.set_type(!form.value().empty() || type.value() == Int(8) ? type.value() : accumulator());
    b.set_type(type);
    addend.set_type(accumulator());
    output.set_type(accumulator());
  }

  void generate() {
    const Expr depth = a.dim(0).extent();
    const MatmulTask task{.columns = task_columns, .rows = task_rows, .batches = task_batches};
    const Var x("x"), y("y"), batch("batch"), outer("outer");
    Func wide_a("wide_a"), wide_b("wide_b");
    wide_a(x, y, batch, outer) = widen(a(x, y, batch, outer));
    wide_b(x, y, batch, outer) = widen(b(x, y, batch, outer));

    // Register tiles at the edges repeat the operands' last row or column, and are stored in part.
    Func padded("padded");
    if (using_autoscheduler()) {
      output = matmul(wide_a, wide_b, addend, depth).result;
      estimate_product(estimates<6>(), a, b, addend, output);
      for (auto* size : {&task_columns, &task_rows, &task_batches}) size->set_estimate(1);
    } else if (!form.value().empty()) {
      allow_any_strides(a, b);
      Groups groups = in_groups(a, b, addend, form.value() == "pairs" ? 2 : 4, tile().columns());
      Matmul stages = matmul(groups.a, groups.b, groups.addend, groups.depth);
      output = stages.result;
      schedule_cpu_groups(stages, groups, ImageParam(a), ImageParam(b), tile(), task,
                          get_pipeline());
    } else if (variant == Method::packed) {
      allow_any_strides(a, b);
      padded(x, y, batch, outer) = a(x, min(y, a.dim(1).extent() - 1), batch, outer);
      Panels panels = in_panels(any_columns(), tile().columns());
      Matmul stages = matmul(padded, panels.b, addend, depth);
      output = stages.result;
      schedule_cpu_packed(stages, panels, ImageParam(b), tile(), task, get_pipeline());
    } else if (variant == Method::streaming) {
      allow_any_strides(a);
      Matmul stages = matmul(wide_a, any_columns(), addend, depth);
      output = stages.result;
      schedule_cpu_streaming(stages, tile(), task);
    } else {
      const int lanes = tile().columns();
      padded(x, y, batch, outer) = wide_b(min(x, b.dim(0).extent() - 1), y, batch, outer);
      Matmul stages = matmul(in_whole_vectors(wide_a, 0, depth, lanes),
                             in_whole_vectors(padded, 1, depth, lanes), addend,
                             (depth + lanes - 1) / lanes * lanes);
      output = stages.result;
      allow_any_strides(b, addend, output);
      b.dim(1).set_stride(1);
      schedule_cpu_dot(stages, tile(), task);
    }
    start_at_zero(a, b, addend, output);
  }

 private:
  // b, with some value for each column past its last. A masked load is much the fastest way there.
  Func any_columns() {
    const Var n("n"), k("k"), batch("batch"), outer("outer");
    const Expr last = b.dim(0).max();
    Expr element = b(min(likely(n), last), k, batch, outer);
    if (get_target().has_feature(b.type().bits() < 32 ? Target::AVX512 : Target::AVX2)) {
      const Expr masked =
          masked_load(n <= last, b(unsafe_promise_clamped(n, 0, last), k, batch, outer));
      element = select(b.dim(0).stride() == 1, masked, element);
    }
    return lambda(n, k, batch, outer, widen(element));
  }
};

class MatmulCudaGenerator : public PlainGenerator<MatmulCudaGenerator> {
 public:
  Input<Buffer<void, 4>> a{"a"};
  Input<Buffer<void, 4>> b{"b"};
  Input<int> depth{"depth"};                // May be 0, which no buffer's extent can.
  Input<Buffer<void, 4>> addend{"addend"};  // May be the output.
  Input<bool> has_addend{"has_addend"};
  Output<Buffer<void, 4>> output{"output"};

  void configure() {
    addend.set_type(second_type);
    a.set_type(type);
    b.set_type(type);
    output.set_type(second_type);
  }

  void generate() {
    const Var x("x"), y("y"), batch("batch"), outer("outer");
    const Expr zero = constant(accumulator(), 0);
    const bool direct = variant.value() == "direct";
    const auto padded = [&](const Input<Buffer<void, 4>>& operand, const Var& k) {
      const auto within = [&](const Var& at, int d) {
        const Expr last = operand.dim(d).max();
        return direct && at.same_as(k) ? unsafe_promise_clamped(at, 0, last) : clamp(at, 0, last);
      };
      const Expr inside = operand(within(x, 0), within(y, 1), batch, outer);
      return lambda(x, y, batch, outer,
                    direct ? widen(inside) : select(k < depth, widen(inside), zero));
    };
    const Func whole_a = padded(a, x);
    const Func whole_b = padded(b, y);
    constexpr int kSlice = MatmulBlock::kDepth;
    Matmul stages = matmul(
        whole_a, whole_b,
        lambda(x, y, batch, outer, only_if(has_addend, widen(addend(x, y, batch, outer)), zero)),
        direct ? Expr(depth) : (depth + kSlice - 1) / kSlice * kSlice);
    const std::vector<Var> at = {stages.n, stages.m, stages.batch, stages.outer};
    output(at) = round_to(second_type, stages.result(at));
    start_at_zero(a, b, addend, output);
    allow_any_strides(a, b, addend, output);
    if (using_autoscheduler()) {
      depth.set_estimate(estimates<3>().back());
      has_addend.set_estimate(false);
      return estimate_product(estimates<6>(), a, b, addend, output);
    }
    if (direct)
      return schedule_cuda_direct(stages, output, tile_rows, tile_vectors, get_pipeline());
    schedule_cuda(stages, whole_a, whole_b, ImageParam(a), ImageParam(b), output,
                  {.side = tile_rows});
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::MatmulGenerator, matmul)
HALIDE_REGISTER_GENERATOR(sylvite::generators::MatmulCudaGenerator, matmul_cuda)
