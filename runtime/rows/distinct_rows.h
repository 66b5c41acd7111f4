// Before update_rows changes anything, its indices are read once and checked: each is a row of the
// table, and no two are the same.
#pragma once

#include <optional>

#include "runtime/bag/entry_list.h"

namespace sylvite::runtime {

class DistinctRows {
 public:
  // No indices stand for every row. On CUDA a fault is recorded, and shows in the verdict.
  DistinctRows(Worker& worker, const std::optional<Tensor>& indices, std::int64_t rows);

  // As int32. On CUDA, without indices, it is some memory that a kernel does not read.
  [[nodiscard]] Elements rows() const { return list_ ? list_->rows() : Elements(every_row_); }
  [[nodiscard]] KernelBuffer verdict() const { return {verdict_, {{1, 1}}}; }

 private:
  void check_on_cpu(Worker& worker, std::int64_t rows) const;
  void check_on_cuda(Worker& worker, std::int64_t rows, DType index_type) const;

  Lease every_row_, verdict_;
  std::optional<EntryList> list_;
};

}  // namespace sylvite::runtime
