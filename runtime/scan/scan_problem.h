#pragma once

#include <array>
#include <cstdint>

#include "protocol/empty_sums.h"
#include "protocol/scan.h"
#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"
#include "runtime/dispatch/tuned_kernel.h"
#include "runtime/staging/convert.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

using protocol::ScanJob, protocol::ScanKind;

// Positions in a loop's strides. A form that takes no extra input has the input there again.
enum ScanTensor : std::uint8_t { kInput, kExtra, kOutput };

// What the runtime must know of a form in generators/scan/scan_form.h.
struct ScanForm {
  static constexpr int kMostFields = protocol::SumFields().size();

  ScanKind name;
  ScanKind adder;            // The form whose kernels add up its sums.
  std::array<int, 3> parts;  // Of an element of each tensor.
  int fields;                // Of a sum.
  protocol::SumFields empty_sum;
  Overflow overflow = Overflow::to_infinity;  // Of an f16 result.
};

inline constexpr ScanForm kRealScan{ScanKind::real,         ScanKind::real,     {1, 0, 1}, 5,
                                    protocol::kEmptyExpSum, Overflow::saturates};
inline constexpr ScanForm kComplexScan{
    ScanKind::complex, ScanKind::complex, {2, 0, 2}, 5, protocol::kEmptyShiftedSum};
inline constexpr ScanForm kSharesScan{
    ScanKind::shares, ScanKind::shares, {1, 1, 2}, 3, protocol::kEmptyShiftedSum};
inline constexpr ScanForm kGradientScan{
    ScanKind::gradient, ScanKind::shares, {2, 1, 1}, 3, protocol::kEmptyShiftedSum};

// A checked call with at least one element. Types and strides are those of the elements' parts.
struct ScanProblem {
  const ScanForm* form;
  std::array<Elements, 3> tensors;  // For a reversed scan these are at the far end...
  Offsets<3> part_strides;
  Loop<3> steps;   // ...and this runs backwards.
  Loops<3> scans;  // Every other dimension, collapsed.
  bool exclusive;
  const TunedKernel* tuned = nullptr;

  [[nodiscard]] bool in_place() const { return tensors[kInput].data == tensors[kOutput].data; }

  // Makes it the scan from the other end.
  void turn_round() {
    tensors = tensors + steps.at(steps.extent - 1);
    steps.strides = steps.at(-1);
  }
};

// Each returns the name of its main kernel. The gradient's tensors are x, g and dx.
const char* scan_cpu(Worker& leader, const ScanProblem& problem);
const char* scan_cuda(Worker& worker, const ScanProblem& problem);
const char* logcumsumexp_backward(Worker& leader, const ScanProblem& problem);

}  // namespace sylvite::runtime
