#include "runtime/linear/row_codes.h"

#include "runtime/dispatch/kernel.h"
#include "tables/row_codes.h"
#include "tables/row_scales.h"

namespace sylvite::runtime {

namespace {

KernelBuffer one_for_each(Axis rows, void* numbers, DType type) {
  return {{static_cast<std::byte*>(numbers), type}, {{rows.extent, 1}}};
}

}  // namespace

RowCodes::RowCodes(Worker& worker, Elements first, Axis rows, std::int64_t depth)
    : first_(first), rows_(rows) {
  worker.run(find_kernel(row_scales_kernels, worker.target, {.input = f32}).run,
             KernelBuffer(first, {{depth, 1}, rows}), one_for_each(rows, scales.data(), f32),
             one_for_each(rows, inverses_.data(), f32));
}

void RowCodes::write(Worker& worker, std::int64_t begin, std::int64_t count, Elements codes,
                     int offset) {
  const std::int64_t padded = round_up(count, protocol::kCodeRun);
  worker.run(
      find_kernel(row_codes_kernels, worker.target, {.input = f32, .output = codes.type}).run,
      KernelBuffer(first_ + begin, {{count, 1}, rows_}), one_for_each(rows_, inverses_.data(), f32),
      offset, KernelBuffer(codes, {{padded, 1}, {rows_.extent, padded}}),
      one_for_each(rows_, excess.data(), i32));
}

}  // namespace sylvite::runtime
