#include "runtime/rows/lengths.h"

#include "runtime/core/index_faults.h"
#include "runtime/cuda/gpu.h"
#include "runtime/staging/convert.h"
#include "tables/lengths_report.h"
#include "tables/narrow_lengths.h"

namespace sylvite::runtime {

namespace {

Tensor dense_column(Elements storage, Sizes sizes) {
  sizes.push_back(1);
  Sizes strides = sizes;
  std::int64_t stride = 1;
  for (int d = sizes.size() - 1; d >= 0; stride *= sizes[d--]) strides[d] = stride;
  return {"lengths", storage, sizes, strides};
}

std::int64_t checked_count(const Tensor& lengths) {
  if (lengths.count > kMaxEntries) {
    unsupported("lengths has ", lengths.count, " elements, but the limit is ", kMaxEntries);
  }
  return lengths.count;
}

}  // namespace

CheckedLengths::CheckedLengths(Worker& worker, const Tensor& given, std::int64_t width)
    : storage_(worker.scratch, i32, checked_count(given)),
      column_(dense_column(storage_, given.sizes)) {
  const DType type = given.type.as_signed();
  const Lease copy(worker.scratch, type, given.count);
  Loops<2> loops;
  for (int d = 0; d < given.rank(); ++d) {
    loops.push_back({given.sizes[d], {given.strides[d], column_.strides[d]}});
  }
  convert(worker, {given.data, type}, copy, loops);

  if (!worker.on_cuda()) {
    for (std::int64_t i = 0; i < given.count; ++i) {
      const std::int64_t length =
          type == i64 ? copy.as<std::int64_t>()[i] : copy.as<std::int32_t>()[i];
      check_length(i, length, given.type, width);
      storage_.as<std::int32_t>()[i] = static_cast<std::int32_t>(length);
    }
    return;
  }
  const std::int64_t in_each = type.bytes() / i32.bytes();
  KernelBuffer words({copy.data, i32}, {{in_each, 1}, {given.count, in_each}});
  KernelBuffer narrow(storage_, {{given.count, 1}});
  const cuda::FaultRecord& record = worker.gpu->fault_record();
  worker.run(narrow_lengths_kernels.front().run, words, width, narrow);
  worker.run(lengths_report_kernels.front().run,
             cuda::origin_word(cuda::Culprit::softmax, given.type, given.type), words, width,
             narrow, record.first_word(), record.whole());
}

}  // namespace sylvite::runtime
