// Before a scan on the CPU is planned, this finds its kernels, whose width the plan needs. It also
// holds the running sums that they carry on from.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/scan/scan_problem.h"
#include "runtime/workers/scratch.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

// An input and an output tile of this size stay in the first-level cache together.
inline constexpr std::int64_t kScanTileBytes = 8192;
// Of adjacent lanes, a thread takes enough to stream them from memory.
inline constexpr std::int64_t kScanStripBytes = 2048;

// The running sums of some lanes: an array for each field.
struct Sums {
  Elements first;
  std::int64_t field_stride;

  Sums operator+(std::int64_t lanes) const { return {first + lanes, field_stride}; }
};

enum class Writes : bool { sums_only, values };

class ScanKernels {
 public:
  // `type` is that of the sums.
  ScanKernels(Target target, const ScanTables& tables, const ScanDescription& form, DType type,
              const TunedKernel* tuned = nullptr);
  ScanKernels(const ScanKernels&) = delete;
  ScanKernels& operator=(const ScanKernels&) = delete;
  ~ScanKernels() = default;

  [[nodiscard]] const ScanDescription& form() const { return form_; }
  [[nodiscard]] DType type() const { return type_; }
  // How many lanes a kernel takes at a time.
  [[nodiscard]] std::int64_t width() const { return width_; }

  [[nodiscard]] const ScanKernel& for_columns(Writes writes) const;
  // Only for a form that has such kernels.
  [[nodiscard]] const ScanKernel& for_rows(Writes writes) const;
  // Those take the steps in multiples of this.
  [[nodiscard]] std::int64_t steps_in_tile_of_rows() const;

  // A bound on the bytes of a strip's sums, of its tiles, and of the sums of so many segments.
  [[nodiscard]] std::int64_t largest_block(std::int64_t segments) const;

  // running[i] = running[0] + totals[0] + ... + totals[i], with running[0] as it was on entry.
  void accumulate(Worker& worker, const Sums& totals, std::int64_t count,
                  const Sums& running) const;

 private:
  using Pair = std::array<const ScanKernel*, 2>;  // By Writes.

  [[nodiscard]] Pair find(ScanJob layout) const;

  Target target_;
  ScanTables tables_;
  const ScanDescription& form_;
  DType type_;
  Pair columns_;
  Pair rows_;
  std::int64_t width_;
  std::optional<ScanKernel> tuned_;
};

class EmptySums : public Sums {
 public:
  EmptySums(Worker& worker, const ScanKernels& kernels, std::int64_t lanes);

 private:
  Lease storage_;
};

}  // namespace sylvite::runtime
