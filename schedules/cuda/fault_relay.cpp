#include "generators/bag/fault_relay.h"

#include "protocol/faults.h"
#include "schedules/passes/cuda/shared_launch.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(FaultRelay& s) {
  s.record.update()
      .gpu_tile(s.thread, Var("relay_block"), s.thread, protocol::kRelayThreads,
                TailStrategy::RoundUp)
      .never_partition_all();
  for (Func stage : {s.own, s.earliest, s.writes}) {
    stage.compute_at(s.record, s.thread).store_in(MemoryType::Register);
  }
}

void schedule_cuda_beside(FaultRelay& s, Pipeline pipeline) {
  schedule_cuda(s);
  run_in_first_block(pipeline, s.record.name());
}

}  // namespace sylvite::generators
