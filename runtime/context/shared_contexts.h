// What a null context stands for. The process has one for each thread that has called at the same
// time as others, and a call takes the first that is free.
#pragma once

#include "runtime/context/context.h"

namespace sylvite::runtime {

struct SharedContext {
  Claim claim;
  sylvite_context* context = nullptr;  // Null if all are in use, or the process is exiting.
};

SharedContext claim_shared_context();

// Of those that no call has.
void release_shared_scratch();

}  // namespace sylvite::runtime
