#include "runtime/scan/scan_kernels.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/dispatch/tuning.h"
#include "runtime/scan/scan_arguments.h"

namespace sylvite::runtime {

namespace {

// Keeps the fields of one lane out of the same cache set.
constexpr std::int64_t kFieldSkew = 48;

template <class T>
void clear(const Sums& sums, const ScanDescription& form) {
  T* next = sums.first.as<T>();
  for (const double field : form.empty_sum) {
    next = std::fill_n(next, sums.field_stride, static_cast<T>(field));
  }
  if (form.never_falls) std::fill_n(next, sums.field_stride, static_cast<T>(-HUGE_VAL));
}

}  // namespace

EmptySums::EmptySums(Worker& worker, const ScanKernels& kernels, std::int64_t lanes)
    : storage_(worker.scratch, kernels.type(), kernels.form().slots() * (lanes + kFieldSkew)) {
  first = storage_;
  field_stride = lanes + kFieldSkew;
  (kernels.type() == f32 ? clear<float> : clear<double>)(*this, kernels.form());
}

ScanKernels::ScanKernels(Target target, const ScanTables& tables, const ScanDescription& form,
                         DType type, const TunedKernel* tuned)
    : target_(target),
      tables_(tables),
      form_(form),
      type_(type),
      columns_(find(ScanJob::columns)),
      rows_(form.has_rows_on_cpu ? find(ScanJob::rows) : Pair{}),
      width_(columns_.back()->tile_columns()) {
  if (tuned == nullptr) return;
  tuned_ = as_row<ScanKernel>(*tuned);
  (tuned_->variant == ScanJob::rows ? rows_ : columns_).back() = &*tuned_;
  width_ = std::lcm(width_, tuned_->tile_columns());
}

ScanKernels::Pair ScanKernels::find(ScanJob layout) const {
  return {&find_kernel(tables_.sums, target_, {layout, form_.name, type_}),
          &find_kernel(tables_.values, target_, {layout, form_.name, type_})};
}

const ScanKernel& ScanKernels::for_columns(Writes writes) const {
  return *columns_[writes == Writes::values ? 1 : 0];
}

const ScanKernel& ScanKernels::for_rows(Writes writes) const {
  return *rows_[writes == Writes::values ? 1 : 0];
}

std::int64_t ScanKernels::steps_in_tile_of_rows() const {
  return std::lcm(rows_.front()->tile_rows, rows_.back()->tile_rows);
}

std::int64_t ScanKernels::largest_block(std::int64_t segments) const {
  const std::int64_t strip = kScanStripBytes + width_ * type_.bytes();
  const std::int64_t sums = form_.slots() * (strip + (segments + kFieldSkew) * type_.bytes());
  // A tile has at least 8 steps, and is rounded up by as many.
  const std::int64_t tile = std::max(kScanTileBytes, 8 * strip) + 8 * strip;
  const int parts =
      std::accumulate(form_.operand_parts.begin(), form_.operand_parts.end(), form_.value_parts);
  return std::max(sums, tile * parts);
}

void ScanKernels::accumulate(Worker& worker, const Sums& totals, std::int64_t count,
                             const Sums& running) const {
  bool exclusive = false;
  int task_tiles = 1;
  ScanArguments<1 + ScanDescription::kMostFieldsAndValueParts> arguments(exclusive, task_tiles);
  arguments.add(totals.first, {{1, 1}, {count, 1}, {1, 1}, {form_.fields(), totals.field_stride}});
  arguments.add_each(form_.fields(), running.first, running.field_stride,
                     {{1, 1}, {count, 1}, {1, 1}});
  arguments.run(worker, find_kernel(tables_.sums, target_, {ScanJob::totals, form_.adder, type_}));
}

}  // namespace sylvite::runtime
