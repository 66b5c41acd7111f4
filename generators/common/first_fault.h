// How a CUDA kernel tells the host of bad data. A fault is INT32_MIN plus its own position, so the
// least value is the earliest fault, and a last small launch writes that to the host's memory.
#pragma once

#include <Halide.h>

#include <functional>

namespace sylvite::generators {

Halide::Expr fault_at(const Halide::Expr& position);

// The least value in each block of an array, which is one block of threads' share.
struct Least {
  static constexpr int kSide = 16;  // A block is a square of threads.
  static constexpr int kThreads = kSide * kSide;

  Halide::Var x{"x"}, y{"y"}, block{"block"};
  Halide::Func of_thread{"of_thread"};
  Halide::Func of_row{"of_row"};
  Halide::Func of_block{"of_block"};
};

// `values` is (position, block), and each thread takes `turns` of them.
Least least_of_blocks(const Halide::Func& values, const Halide::Expr& turns);

// As in runtime/cuda/fault_record.h.
struct Fault {
  Halide::Expr culprit, lookup, where, position, limit, bag_length, value, previous;
};

struct FaultReport {
  Least least;
  Halide::Func writes{"writes"};
  Halide::Func record{"record"};
};

// Records the earliest of `candidates`, unless `first_word` of the record shows one there already.
FaultReport report_fault(const Halide::ImageParam& candidates, const Halide::Expr& first_word,
                         const std::function<Fault(const Halide::Expr& position)>& describe);

// One thread writes the record.
void schedule_cuda(FaultReport& stages);

}  // namespace sylvite::generators
