// The last step of checking a call's entries on CUDA: copies the earliest fault that any block has
// found to the host's record. It is so little work that it can share the launch that pools.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

struct FaultRelay {
  Halide::Var thread{"relay_thread"};
  Halide::Func own{"own_earliest"};  // Of the blocks that a thread looks at.
  Halide::Func earliest{"earliest"};
  Halide::Func writes{"writes"};
  Halide::Func record{"record"};  // (word, thread), with a stride of 0 between threads.
};

// `findings` is as in protocol/faults.h, and only its first `blocks` count. Nothing is written if
// `first_word` of the record shows a fault there already.
FaultRelay relay_fault(const Halide::ImageParam& findings, const Halide::Expr& blocks,
                       const Halide::Expr& first_word);

// As a kernel of its own...
void schedule_cuda(FaultRelay& stages);

// ...or within the pipeline's other one. This must be the pipeline's last schedule.
void schedule_cuda_beside(FaultRelay& stages, Halide::Pipeline pipeline);

}  // namespace sylvite::generators
