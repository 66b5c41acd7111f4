// Times are for a core that does two FMAs or two loads in a cycle. The constants were fitted to the
// times of every kernel on thousands of random shapes, on one thread with AVX2.
#include "runtime/product/matmul_costs.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/product/panels.h"

namespace sylvite::runtime {

namespace {

double count(std::int64_t extent, std::int64_t tile = 1) {
  // A 32-bit division is much the faster, and extents fit.
  return (static_cast<std::uint32_t>(extent) - 1) / static_cast<std::uint32_t>(tile) + 1;  // NOLINT
}

double beyond_cache(double elements, DType type) {
  constexpr double kCachedBytes = 400'000;
  return std::max(elements * count(type.bytes()) - kCachedBytes, 0.0);
}

// For one matrix, that is to be contiguous along `x`.
double copy_cycles(const Loop<3>& x, const Loop<3>& y, MatmulOperand t) {
  double each = 1.3;
  if (x.extent >= 8)
    each = contiguous(x, t) ? 0.2 : (contiguous(y, t) && y.extent >= 8 ? 0.88 : 1.2);
  return count(y.extent) * (count(x.extent) * each + 1.4);
}

double dot_cycles(const ProductKernelInfo& kernel, const MatmulView& v) {
  const double step = std::max((kernel.tile_rows + 1.0) * kernel.tile_vectors / 2, 3.0) *
                      (v.type.bits < 32 ? 2.0 : 1.7);
  const double ending =
      (v.out_type.bits == 16 ? 40.0 : 27.0) + (v.k.extent % kernel.tile_columns() != 0 ? 7.0 : 0);
  return count(v.m.extent) * count(v.n.extent, kernel.tile_rows) *
             (count(v.k.extent, kernel.tile_columns()) * step + ending) +
         17.0;
}

// For each step of k, to load the last of `n` columns.
double ragged_load(const ProductKernelInfo& kernel, std::int64_t n) {
  if (n % kernel.tile_columns() == 0) return 0;
  if (has_avx512(kernel.target.isa)) return 1.4;
  const bool has_masks = kernel.input.bits >= 32 && kernel.target.isa < Isa::neon;
  if (!has_masks) return 1.4 * count(kernel.tile_columns());
  // On AMD's processors, a load of which every lane is masked off is very slow.
  const std::int64_t lanes = kernel.tile_columns() / kernel.tile_vectors;
  return 1.4 + 12 * (kernel.tile_vectors - count(n % kernel.tile_columns(), lanes));
}

// For each row, to store `n` columns.
double store_cycles(const ProductKernelInfo& kernel, const MatmulView& v, std::int64_t n) {
  const bool rounds = where_sums_go(kernel, v) == SumsGo::rounded;
  const double whole =
      count(n, kernel.tile_columns()) * kernel.tile_vectors * (rounds ? 1.0 : 0.62);
  if (n % kernel.tile_columns() == 0) return whole;
  const double masked = has_avx512(kernel.target.isa) ? 2 : (rounds ? 7.5 : 11.0);
  return whole + masked * kernel.tile_vectors;
}

double streaming_cycles(const ProductKernelInfo& kernel, const MatmulView& v) {
  const double vectors = count(v.n.extent, kernel.tile_columns()) * kernel.tile_vectors;
  const double widening = v.type.bits < 32 ? 0.71 : 0.0;
  // Each row of b is loaded once for all of a's. The steps after the last whole group go singly.
  const double step = count(v.m.extent) * (vectors * 0.7 + 0.39) + vectors * (0.17 + widening) +
                      2.5 + ragged_load(kernel, v.n.extent);
  const double steps = count(v.k.extent) + 2.5 * static_cast<double>(v.k.extent % kernel.tile_rows);
  // It stores its sums after every few steps, which a packed tile of many rows does not.
  const double storing = std::min(v.m.extent, v.k.extent) > 16 ? 1.5 : 1;
  return steps * step * storing +
         count(v.m.extent) * (vectors * 5.7 + 6.5 + store_cycles(kernel, v, v.n.extent)) + 38.0;
}

// For each step of k, and `n` of the view's columns.
double packing_cycles(const ProductKernelInfo& kernel, const MatmulView& v, std::int64_t n) {
  if (n % kernel.tile_columns() == 0 && can_serve_as_panels(kernel, v.n, v.m, v.k, v.b)) return 0;
  const double panels = count(n, kernel.tile_columns());
  if (v.n.strides[v.b] == 1)
    return panels * kernel.tile_vectors * 3.6 + ragged_load(kernel, n) + 1.8;
  if (contiguous(v.k, v.b) && v.k.extent >= 8) return panels * kernel.tile_vectors * 5.8;
  return panels * count(kernel.tile_columns()) * 1.0;
}

double packed_cycles(const ProductKernelInfo& kernel, const MatmulView& v, std::int64_t n) {
  const double m = count(v.m.extent), k = count(v.k.extent);
  const double rows = kernel.tile_rows, vectors = kernel.tile_vectors;
  // A step's loads take some time beside its FMAs, and more if b's come from the second-level
  // cache.
  const bool b_is_near = v.m.extent <= 8 || k * count(n) * count(v.type.bytes()) <= 16 << 10;
  const double step = rows * vectors / 2 + rows * 0.26 + vectors * (b_is_near ? 0.13 : 0.3) + 0.16;
  const double tile = k / group_size(kernel) * step + rows * 3.7 + 2.5;
  // A matrix that the batch shares is packed once for each task.
  const double packings = v.matrices_of_b == v.matrices ? 1 : 0.86;
  // Groups of a are packed too, and only the whole vectors of a contiguous row quickly.
  const double singly =
      contiguous(v.k, v.a) || needs_scratch_for_a(kernel, v) ? std::min(k, 32.0) : k;
  const double packing_a = kernel.form == Grouping::plain ? 0 : m * (0.05 * k + 2 * singly);
  return count(v.m.extent, kernel.tile_rows) * (count(n, kernel.tile_columns()) * tile + 8.4) +
         packings * k * packing_cycles(kernel, v, n) + packing_a + m * store_cycles(kernel, v, n) +
         83.0;
}

// With the best kernel for the last columns, if one repays its call.
KernelCost packed_cost(const MatmulKernel& kernel, const MatmulView& v) {
  const double call = 1000.0;
  KernelCost best{nullptr, v.matrices * packed_cycles(kernel, v, v.n.extent)};
  const std::int64_t rest = v.n.extent % kernel.tile_columns();
  if (rest == 0 || v.n.extent == rest || best.cycles < 3 * call) return best;
  const double whole = packed_cycles(kernel, v, v.n.extent - rest);
  const bool moves_back = choose_depth(kernel, v) == v.k.extent;
  for (const MatmulKernel& edge : matmul_kernels) {
    if (edge.key() != kernel.key() || edge.target != kernel.target || edge.tile_columns() < rest ||
        edge.tile_columns() > kernel.tile_columns()) {
      continue;
    }
    const double last = packed_cycles(edge, v, moves_back ? edge.tile_columns() : rest);
    const double cycles = v.matrices * (whole + last + 71.0) + call;
    if (cycles < best.cycles) best = {&edge, cycles};
  }
  return best;
}

}  // namespace

std::int64_t choose_depth(const ProductKernelInfo& kernel, const MatmulView& v) {
  // A packed tile's rows of a then stay in the first-level cache, and the others' in the second.
  std::int64_t bytes = is_packed(kernel) ? 3072 * group_size(kernel) : 65536;
  // Or else they are read just once, by a kernel that has nothing to pack.
  if (is_packed(kernel) && v.n.extent == kernel.tile_columns() &&
      can_serve_as_panels(kernel, v.n, v.m, v.k, v.b))
    bytes *= 4;
  const std::int64_t most = bytes / accumulator_for(kernel.input).bytes();
  const std::int64_t k = v.k.extent;
  if (k <= most) return k;
  std::int64_t depth = ceil_div(k, ceil_div(k, most));
  // Even the last slice of a dot product must fill a vector.
  while (is_dot(kernel) && (k - 1) % depth + 1 < kernel.tile_columns()) ++depth;
  return depth;
}

KernelCost kernel_cost(const MatmulKernel& kernel, const MatmulView& v) {
  if (is_packed(kernel)) return packed_cost(kernel, v);
  return {nullptr,
          v.matrices * (is_dot(kernel) ? dot_cycles(kernel, v) : streaming_cycles(kernel, v))};
}

double staging_cycles(const ProductKernelInfo& kernel, const MatmulView& v) {
  const double call = 450.0;
  const double of_a = beyond_cache(v.matrices_of_a * count(v.m.extent) * count(v.k.extent), v.type);
  const double of_b = beyond_cache(v.matrices_of_b * count(v.n.extent) * count(v.k.extent), v.type);
  // Packing waits for memory, where the other kernels have arithmetic to do meanwhile.
  double total = of_b * (is_packed(kernel) ? (v.n.strides[v.b] == 1 ? 0.089 : 0.069) : 0.032);
  if (needs_scratch_for_a(kernel, v)) {
    total += call + v.matrices_of_a * copy_cycles(v.k, v.m, v.a) + of_a * 0.15;
  } else if (!contiguous(v.k, v.a) && std::abs(v.k.strides[v.a]) > 16) {
    total += of_a * 0.19;  // Nothing prefetches it.
  } else {
    total += of_a * 0.012;
  }
  if (where_sums_go(kernel, v) == SumsGo::through_scratch) {
    const bool in_squares = std::min(v.m.extent, v.n.extent) >= 8;
    const double results = v.matrices * count(v.m.extent) * count(v.n.extent);
    total += call + results * (in_squares ? 1.1 : 2.0);
  }
  return total;
}

// Gathering and scattering go element by element, and are most of it.
double batched_cycles(const ProductKernelInfo& kernel, const MatmulPlan& p) {
  const Loop<3>& lanes = p.batch[0];
  const auto moving = [&](MatmulOperand t, double singly) {
    const bool is_vector = lanes.strides[t] == 0 || lanes.strides[t] == 1;
    return is_vector ? 1.9 * kernel.tile_vectors : singly * count(kernel.tile_columns());
  };
  const double m = count(p.m.extent), n = count(p.n.extent), k = count(p.k.extent);
  const double gather = 0.9;
  const double result = k * kernel.tile_vectors * 0.97 + moving(kOut, 0.39) +
                        (p.operands[kOut].type.bits == 16 ? 8.4 : 4.0);
  const double group =
      k * (m * moving(kA, gather) + n * moving(kB, gather)) + m * n * result + 14.0;
  // A last group that is not whole is much the slower.
  const double groups = count(lanes.extent, kernel.tile_columns()) +
                        (lanes.extent % kernel.tile_columns() != 0 ? 1.8 : 0);
  const std::int64_t others = iterations(p.batch) / lanes.extent;
  return groups * group * static_cast<double>(others);
}

}  // namespace sylvite::runtime
