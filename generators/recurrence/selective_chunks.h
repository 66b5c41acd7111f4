// selective_scan on CUDA. The steps are cut into chunks, whose states fit a thread's registers.
//
// One thread for each channel and n walks through the chunks, and stores only the state that starts
// each. All chunks can then be worked on at once. The gradient walks back in the same way. A stage
// that is in the device's memory is one of the pipeline's outputs, so that the runtime provides it.
#pragma once

#include <Halide.h>

#include <vector>

#include "generators/recurrence/selective_step.h"

namespace sylvite::generators {

// Every stage's last two dimensions are the group and the sample. `step` counts within a chunk.
struct SelectiveChunks {
  // A running value at each step of one chunk: (step, channel, n, chunk).
  using InChunk = std::vector<Halide::Func>;

  Halide::Var step{"step"}, channel{"channel"}, n{"n"}, chunk{"chunk"}, group{"group"};
  Halide::Var sample{"sample"}, time{"time"}, band{"band"};
  int chunk_steps = 0;

  // In the device's memory. Steps past the end are zeros, and so change nothing.
  Halide::Func prepared{"prepared"};  // (channel, step, chunk), as SelectiveStep gives it.
  Halide::Func b_and_c{"b_and_c"};    // (step, n, chunk)
  Halide::Func starts{"starts"};      // (channel, n, chunk). The runtime fills in the first.
  // The same from the other end: the gradient of the state that ends each chunk, and A's so far.
  Halide::Func ends{"ends"};
  Halide::Func result{"result"};  // (channel, time): the output, or SelectiveStep's gradients.
  Halide::Func of_b_and_c{"of_b_and_c"};  // (time, n, band)

  // In registers. Each of these sums is read by the stage at its place above.
  Halide::Func start_total{"start_total"}, end_total{"end_total"};
  Halide::Func over_n{"over_n"}, over_channels{"over_channels"};
  InChunk for_over_n, for_over_channels;
};

// Each leaves undefined the stages that it does not need.
SelectiveChunks selective_chunk_states(const SelectiveInputs& inputs, int chunk_steps);
SelectiveChunks selective_chunk_output(const SelectiveInputs& inputs, int chunk_steps);
SelectiveChunks selective_chunk_gradient(const SelectiveInputs& inputs, int chunk_steps,
                                         const Halide::ImageParam& grad_out);

void schedule_cuda(SelectiveChunks& stages);

}  // namespace sylvite::generators
