// Three ways to copy, chosen from the strides: whole vectors, square blocks transposed in
// registers, or single elements.
#include "generators/convert.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(Convert& s, const OutputImageParam& input, int lanes) {
  constexpr int kRowsPerTask = 256;
  const OutputImageParam output = s.converted.output_buffer();
  const Var xi("xi"), yi("yi"), band("band"), task("task");

  const auto in_parallel_bands = [&](Stage stage, int rows_per_step) {
    return stage.split(s.y, band, s.y, kRowsPerTask / rows_per_step, TailStrategy::GuardWithIf)
        .fuse(band, s.z, task)
        .parallel(task);
  };

  const Expr writes_vectors = output.dim(0).stride() == 1 && output.dim(0).extent() >= lanes;
  Stage dense = s.converted.specialize(writes_vectors && input.dim(0).stride() == 1);
  in_parallel_bands(dense.split(s.x, s.x, xi, lanes).vectorize(xi), 1);

  const Expr transposes =
      writes_vectors && input.dim(1).stride() == 1 && output.dim(1).extent() >= lanes;
  Stage blocks = s.converted.specialize(transposes);
  blocks.tile(s.x, s.y, xi, yi, lanes, lanes).vectorize(xi).unroll(yi);
  in_parallel_bands(blocks, lanes);

  in_parallel_bands(s.converted, 1);
}

}  // namespace sylvite::generators
