// Calls the scan kernels on a block of scans, in any layout and type.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "runtime/core/layout.h"
#include "runtime/dispatch/kernel.h"
#include "runtime/scan/scan.h"
#include "runtime/workers/scratch.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

// The running sums of some lanes: an array for each field.
struct Sums {
  Elements first;
  std::int64_t field_stride;

  Sums operator+(std::int64_t lanes) const { return {first + lanes, field_stride}; }
};

class ScanKernels;

class EmptySums : public Sums {
 public:
  EmptySums(Worker& worker, const ScanKernels& kernels, std::int64_t lanes);

 private:
  Lease storage_;
};

// Some scans side by side.
struct ScanBlock {
  std::array<Elements, 3> tensors;
  Offsets<3> part_strides;
  Loop<3> lanes;
  Loop<3> steps;

  [[nodiscard]] ScanBlock moved(const Offsets<3>& by) const {
    return {tensors + by, part_strides, lanes, steps};
  }
  [[nodiscard]] ScanBlock some_lanes(std::int64_t first, std::int64_t most) const {
    ScanBlock part = moved(lanes.at(first));
    part.lanes.extent = std::min(most, lanes.extent - first);
    return part;
  }
  [[nodiscard]] ScanBlock some_steps(std::int64_t first, std::int64_t most) const {
    ScanBlock part = moved(steps.at(first));
    part.steps.extent = std::min(most, steps.extent - first);
    return part;
  }
};

enum class Writes : bool { sums_only, values };

class ScanKernels {
 public:
  ScanKernels(Target target, const ScanProblem& problem);
  ScanKernels(const ScanKernels&) = delete;
  ScanKernels& operator=(const ScanKernels&) = delete;
  ~ScanKernels() = default;

  // The type of sums, and how many lanes a kernel takes at a time.
  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] std::int64_t width() const { return width_; }
  [[nodiscard]] const ScanForm& form() const { return *problem_.form; }
  [[nodiscard]] const char* name_for(const ScanBlock& block) const;
  // A bound on the bytes of a strip's sums, of its tiles, and of the sums of so many segments.
  [[nodiscard]] std::int64_t largest_block(std::int64_t segments) const;

  // Each of these carries on from `sums`, and leaves the new ones there.
  void scan(Worker& worker, const ScanBlock& block, const Sums& sums, Writes writes) const;
  // For a strip of contiguous lanes in whole tiles, in each of several slabs.
  void scan_columns(Worker& worker, const ScanBlock& block, const Loop<3>& slabs,
                    const Sums& sums) const;

  // running[i] = totals[0] + ... + totals[i], where `running` starts out empty.
  void accumulate(Worker& worker, const Sums& totals, std::int64_t count,
                  const Sums& running) const;

 private:
  using ScanKernel = Kernel<ScanJob, ScanKind, int(void**)>;
  using Pair = std::array<const ScanKernel*, 2>;  // By Writes.

  [[nodiscard]] Pair find(ScanJob layout) const;
  [[nodiscard]] bool is_addressable(const ScanBlock& block, ScanTensor t) const;
  [[nodiscard]] std::int64_t steps_taken_as_rows(const ScanBlock& block) const;
  void scan_through_tiles(Worker& worker, const ScanBlock& block, const Sums& sums,
                          Writes writes) const;
  void run(Worker& worker, const Pair& kernels, const ScanBlock& block, const Loop<3>& slabs,
           const Sums& sums, Writes writes) const;

  const ScanProblem& problem_;
  Target target_;
  DType type_;
  Pair columns_;
  Pair rows_;  // Null, except for the real form.
  std::int64_t width_;
  std::optional<ScanKernel> tuned_;
};

// An input and an output tile of this size stay in the first-level cache together.
inline constexpr std::int64_t kScanTileBytes = 8192;
// Of adjacent lanes, a thread takes enough to stream them from memory.
inline constexpr std::int64_t kScanStripBytes = 2048;

}  // namespace sylvite::runtime
