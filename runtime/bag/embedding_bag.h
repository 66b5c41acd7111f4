// The bag engine as an operator sees it. The checks make a BagProblem for each table, and the CPU's
// or CUDA's driver runs them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runtime/bag/table_format.h"
#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"
#include "runtime/dispatch/tuned_kernel.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

using protocol::Pooling;

enum class BagMode : std::uint8_t {
  sum = SYLVITE_BAG_SUM,
  mean = SYLVITE_BAG_MEAN,
  max = SYLVITE_BAG_MAX
};

// Which rows each bag names, checked in everything but the values of indices and offsets.
struct BagEntries {
  Tensor indices;
  std::optional<Tensor> offsets;  // Without them, 1-D indices are one bag.
  std::int64_t bags = 0;
  std::int64_t rows = 0;  // In the window.
  std::int64_t total_rows = 0;
  std::int64_t first_row = 0;
  std::optional<std::int64_t> padding_row;  // Of the whole table, as indices are.
  std::int64_t number = -1;                 // Among the lookups of a call that has several.

  [[nodiscard]] bool is_window() const { return rows != total_rows; }
  [[nodiscard]] std::int64_t bag_length() const {
    return indices.rank() == 2 ? indices.sizes[1] : 0;
  }
};

// One table's lookup.
struct BagProblem : BagEntries {
  Tensor weight;
  Tensor out;
  BagMode mode;
  std::optional<Tensor> per_sample_weights;
  std::optional<Tensor> offset2bag;
  std::optional<Tensor> bag_size;
  std::optional<Tensor> max_indices;
  TableFormat format;
  // For the gradient of max. An element counts only if its entry's weight, an int32, is here too.
  const Tensor* winners = nullptr;
  // On the CPU, the row of `out` that each bag goes to, if that is not its own number.
  const std::int64_t* out_rows = nullptr;
  // On CUDA, each bag's offset in all of memory, if its row is not in `out`, but only like those.
  std::int64_t* out_places = nullptr;
  // Where `out` is in an output that several tables share.
  std::int64_t first_column = 0;
  std::int64_t column_stride = 0;
  const TunedKernel* tuned = nullptr;

  [[nodiscard]] std::int64_t width() const { return out.sizes[1]; }
  [[nodiscard]] DType weights_type() const {
    return winners != nullptr ? i32 : accumulator_for(weight.type);
  }

  // The kernels' variant. A mean is a sum with a divisor.
  [[nodiscard]] Pooling pooling() const {
    if (mode == BagMode::max) return Pooling::max;
    if (winners != nullptr) return Pooling::routed;
    return per_sample_weights ? Pooling::weighted : Pooling::sum;
  }
};

// The problems have the same bags, and outputs that are side by side. Both return a kernel's name.
const char* embedding_bag_cpu(Worker& leader, std::span<const BagProblem> problems);
const char* embedding_bag_cuda(Worker& worker, std::span<const BagProblem> problems);

// For int32 indices and offsets that need no checks, with a last offset, in memory of the runtime's
// own. Negative indices are skipped, and there is room to round them up to whole groups.
inline constexpr int kMostInGroup = 8;
const char* pool_prepared_cuda(Worker& worker, const BagProblem& problem);

// Whether each row starts at a multiple of `bytes`, and is contiguous.
inline bool has_aligned_rows(const Tensor& t, std::int64_t bytes) {
  const std::int64_t places =
      reinterpret_cast<std::intptr_t>(t.data) | t.strides[0] * t.type.bytes();
  return places % bytes == 0 && t.strides[1] == 1;
}

// Walks a 1-D or 2-D tensor, and a dense array of its entries.
inline Loops<2> beside_dense(const Tensor& tensor) {
  const int last = tensor.rank() - 1;
  Loops<2> loops = {{tensor.sizes[last], {tensor.strides[last], 1}}};
  if (last == 1) loops.push_back({tensor.sizes[0], {tensor.strides[0], tensor.sizes[1]}});
  return loops;
}

// The stride of per-sample weights, if they are evenly spaced and of this type. Absent ones are.
inline std::optional<std::int64_t> even_stride(const std::optional<Tensor>& weights, DType type) {
  if (!weights || weights->empty()) return 0;
  const Loops<2> loops = collapse(beside_dense(*weights));
  if (loops.size() > 1 || weights->type != type) return std::nullopt;
  return loops.empty() ? 0 : loops[0].strides[0];
}

}  // namespace sylvite::runtime
