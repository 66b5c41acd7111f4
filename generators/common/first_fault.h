// How a CUDA kernel tells the host of bad data. A fault is INT32_MIN plus its own position, so the
// least value is the earliest fault, and a later launch writes that to the host's memory.
#pragma once

#include <Halide.h>

#include <functional>
#include <vector>

namespace sylvite::generators {

Halide::Expr fault_at(const Halide::Expr& position);
Halide::Expr is_fault(const Halide::Expr& mark);
Halide::Expr position_of_fault(const Halide::Expr& mark);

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

  [[nodiscard]] std::vector<Halide::Expr> fields() const;  // As int32, in the record's order.
};

// Defines `record`, which is (word, writer). A writer that `has_fault` stores each word's field,
// unless `first_word` of the record shows a fault there already. `writes` holds that decision.
void write_record(Halide::Func& record, Halide::Func& writes, const Halide::Var& writer,
                  const Halide::Expr& has_fault, const Halide::Expr& first_word,
                  const std::function<Halide::Expr(const Halide::Expr& word)>& field);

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
