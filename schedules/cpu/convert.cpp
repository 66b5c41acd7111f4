// Four ways to copy, chosen from the strides: whole vectors, square blocks transposed in registers,
// gathered vectors, or single elements.
#include "generators/common/convert.h"

#include "schedules/passes/transpose.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(Convert& s, const OutputImageParam& input, int lanes, Pipeline pipeline) {
  constexpr int kRowsPerTask = 256;
  const OutputImageParam output = s.converted.output_buffer();
  const Var lane("lane"), across("across"), band("band"), task("task");

  const auto in_parallel_bands = [&](Stage stage, const Var& rows, int rows_per_step) {
    stage.split(rows, band, rows, kRowsPerTask / rows_per_step, TailStrategy::GuardWithIf)
        .fuse(band, s.z, task)
        .parallel(task)
        .never_partition_all();
  };
  const auto in_squares = [&](Stage stage) {
    return stage.tile(s.x, s.y, lane, across, lanes, lanes).vectorize(lane);
  };

  const Expr writes_vectors = output.dim(0).stride() == 1 && output.dim(0).extent() >= lanes;
  const auto in_vectors = [&](const Expr& condition) {
    Stage stage = s.converted.specialize(condition);
    in_parallel_bands(stage.split(s.x, s.x, lane, lanes).vectorize(lane), s.y, 1);
  };
  for (const int stride : {1, 0}) in_vectors(writes_vectors && input.dim(0).stride() == stride);

  // Squares follow the side whose rows lie far apart, so as to finish with each cache line there.
  Stage squares = s.converted.specialize(writes_vectors && input.dim(1).stride() == 1 &&
                                         output.dim(1).extent() >= lanes);
  Stage along_input = squares.specialize(abs(input.dim(0).stride()) > abs(output.dim(1).stride()));
  in_parallel_bands(in_squares(along_input).reorder(s.y, s.x), s.x, lanes);
  in_parallel_bands(in_squares(squares), s.y, lanes);
  transpose_loads(pipeline, {input}, across.name());

  in_vectors(writes_vectors);
  in_parallel_bands(s.converted, s.y, 1);
}

}  // namespace sylvite::generators
