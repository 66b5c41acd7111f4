// What an operator hands to the scan's drivers, scan_cpu.h and scan_cuda.h, once it has checked its
// arguments: the problem, and the kernels for its form.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "protocol/scan.h"
#include "runtime/core/error.h"
#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"
#include "runtime/dispatch/kernel.h"
#include "runtime/dispatch/tuned_kernel.h"

namespace sylvite::runtime {

using protocol::ScanDescription, protocol::ScanJob, protocol::ScanKind;

// Kernels differ in how many buffers they have, so they take their arguments as an array.
using ScanKernel = Kernel<ScanJob, ScanKind, int(void**)>;

// What one device's pair of generators in generators/scan/scan_generator.h has made.
struct ScanTables {
  std::span<const ScanKernel> values;
  std::span<const ScanKernel> sums;
};

// A scan has N tensors: its operands, then its initial state, then its output. These are their
// positions, among the tensors and in each loop's strides.
template <int N>
inline constexpr int kScanOperands = N - 2;
template <int N>
inline constexpr int kInitial = N - 2;
template <int N>
inline constexpr int kOutput = N - 1;

// The positions of the tensors that have an element at each step, which is all but the initial
// state.
template <int N>
inline constexpr std::array<int, N - 1> kStepped = [] {
  std::array<int, N - 1> positions{};
  for (int t = 0; t < kScanOperands<N>; ++t) positions[t] = t;
  positions.back() = kOutput<N>;
  return positions;
}();

template <int N>
bool is_contiguous_in_all(const Loop<N>& loop) {
  return std::ranges::all_of(kStepped<N>, [&](int t) { return loop.strides[t] == 1; });
}

// A scan with at least one element. Types and strides are those of the elements' parts, and all the
// types have the same accumulator. Stride 0 broadcasts an operand or the initial state.
//
// The output may be one of the operands, but overlaps nothing otherwise. The initial state has
// stride 0 along the steps; where there is none, its address and all its strides are 0.
template <int N>
struct ScanProblem {
  const ScanDescription* form;
  std::array<Elements, N> tensors;  // For a reversed scan these are at the far end...
  Offsets<N> part_strides;
  Loop<N> steps;   // ...and this runs backwards.
  Loops<N> scans;  // Every other dimension, collapsed.
  bool exclusive;
  const TunedKernel* tuned = nullptr;

  [[nodiscard]] DType accumulator() const { return accumulator_for(tensors.front().type); }
  [[nodiscard]] bool has_initial() const { return tensors[kInitial<N>].data != nullptr; }
  [[nodiscard]] bool in_place() const {
    return std::any_of(tensors.begin(), tensors.begin() + kScanOperands<N>,
                       [&](const Elements& each) { return each.data == tensors.back().data; });
  }
  // Of an element of tensor `t`.
  [[nodiscard]] int parts(int t) const {
    if (t == kInitial<N>) return form->initial_fields;
    return t == kOutput<N> ? form->value_parts : form->parts_of(t);
  }

  // A kernel would take the wrong buffers for its own.
  void check_operand_count() const {
    if (form->operands() != kScanOperands<N>) {
      invalid("the scan has ", kScanOperands<N>, " operands, but its form takes ",
              form->operands());
    }
  }

  // Makes it the scan from the other end.
  void turn_round() {
    tensors = tensors + steps.at(steps.extent - 1);
    steps.strides = steps.at(-1);
  }
};

// `tensors` are the operands and then the output, all of one shape. So is any initial state, which
// has one field, but for its size of 1 along `dim`.
template <int kOperands, int N = kOperands + 2>
ScanProblem<N> scan_along(const ScanDescription& form,
                          const std::array<const Tensor*, kOperands + 1>& tensors, int dim,
                          const Tensor* initial = nullptr) {
  const Tensor& out = *tensors.back();
  const std::int64_t parts = out.type.is_complex() ? 2 : 1;
  ScanProblem<N> problem{.form = &form,
                         .tensors = {},
                         .part_strides = {},
                         .steps = Loop<N>::once(),
                         .scans = {},
                         .exclusive = false};
  for (int i = 0; i < N - 1; ++i) {
    problem.tensors[kStepped<N>[i]] = {tensors[i]->data, tensors[i]->type.part()};
    problem.part_strides[kStepped<N>[i]] = 1;
  }
  if (initial != nullptr) problem.tensors[kInitial<N>] = initial->elements();
  for (int d = 0; d < out.rank(); ++d) {
    Loop<N> loop{out.sizes[d], {}};
    for (int i = 0; i < N - 1; ++i) loop.strides[kStepped<N>[i]] = tensors[i]->strides[d] * parts;
    if (initial != nullptr) loop.strides[kInitial<N>] = initial->strides[d];
    if (d == dim) {
      problem.steps = loop;
    } else {
      problem.scans.push_back(loop);
    }
  }
  problem.scans = collapse(problem.scans);
  return problem;
}

template <const ScanDescription& kForm>
using ScanProblemOf = ScanProblem<kForm.operands() + 2>;

}  // namespace sylvite::runtime
