#include "runtime/staging/convert.h"

#include "runtime/dispatch/kernel.h"
#include "tables/convert.h"

namespace sylvite::runtime {

void convert(Worker& worker, Elements from, Elements to, const Loops<2>& loops, Overflow overflow) {
  // Kernels leave the bits alone when the type is the same, so other types can borrow theirs.
  if (from.type.code == SYLVITE_INT) {
    from.type = to.type = from.type == i8 ? u8 : DType{SYLVITE_FLOAT, from.type.bits};
  }
  if (from.type == f16 && to.type == f16) from.type = to.type = bf16;

  if (std::ranges::any_of(loops, [](const Loop<2>& loop) { return loop.extent == 0; })) return;
  const Loop<2>* const too_long = std::ranges::find_if(
      loops, [](const Loop<2>& loop) { return loop.extent > kMaxTiledExtent; });
  if (too_long != loops.end()) {
    Loops<2> part = loops;
    const std::int64_t half = too_long->extent / 2;
    std::int64_t& extent = part[static_cast<int>(too_long - loops.begin())].extent;
    extent = half;
    convert(worker, from, to, part, overflow);
    extent = too_long->extent - half;
    return convert(worker, from + too_long->at(half)[0], to + too_long->at(half)[1], part,
                   overflow);
  }

  Loops<2> forward;
  for (Loop<2> loop : loops) {
    // The kernel's fast paths want strides of +1, and a copy may run either way.
    auto& [from_stride, to_stride] = loop.strides;
    if (from_stride == -1 || to_stride == -1) {
      from = from + from_stride * (loop.extent - 1);
      to = to + to_stride * (loop.extent - 1);
      loop.strides = {-from_stride, -to_stride};
    }
    forward.push_back(loop);
  }

  Loops<2> rest = collapse(forward);
  std::int64_t room = kMaxTiledExtent;  // A kernel counts its tasks, or threads, in int32.
  const auto take = [&](bool only_if_contiguous_source) {
    const Loop<2> taken = take_loop(rest, [&](const Loop<2>& loop) {
      return loop.fits_kernel() && loop.extent <= room &&
             (loop.strides[0] == 1 || !only_if_contiguous_source);
    });
    room /= taken.extent;
    return taken;
  };
  Loop<2> x = take(false);
  if (!worker.on_cuda()) room = kMaxTiledExtent;  // There, x is no part of the count.
  // Where the source is contiguous along another loop than the destination, it is a transpose.
  Loop<2> y = take(true);
  if (y.extent == 1) y = take(false);
  const Loop<2> z = take(false);
  // On the CPU, a few elements at a time are slower than a long loop that scatters them.
  constexpr std::int64_t kFewElements = 4, kCachedRows = 1 << 11;
  if (!worker.on_cuda() && x.extent <= kFewElements && y.extent > x.extent &&
      y.extent <= kCachedRows)
    std::swap(x, y);

  if (to.type != f16) overflow = Overflow::to_infinity;
  const auto& kernel = find_kernel(convert_kernels, worker.target,
                                   {.variant = overflow, .input = from.type, .output = to.type});
  const auto buffer = [&](Elements elements, int t) {
    return KernelBuffer(
        elements, {{x.extent, x.strides[t]}, {y.extent, y.strides[t]}, {z.extent, z.strides[t]}});
  };
  for (std::int64_t i = 0, count = iterations(rest); i < count; ++i) {
    const Offsets<2> at = offsets_at(rest, i);
    worker.run(kernel.run, buffer(from + at[0], 0), buffer(to + at[1], 1));
  }
}

}  // namespace sylvite::runtime
