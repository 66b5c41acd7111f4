// The stages of the kernel that copies a chunk's indices, before the CPU pools it.
#pragma once

#include <Halide.h>

#include "protocol/bag.h"

namespace sylvite::generators {

struct Narrowing {
  static constexpr int kLanes = protocol::kFewestToNarrow;

  Halide::Var entry{"entry"};
  Halide::RDom each_vector, each_lane;
  Halide::Func partial{"partial"};  // The largest row in each lane.
};

void schedule_cpu(Narrowing& stages, Halide::Func rows, Halide::Func largest);

}  // namespace sylvite::generators
