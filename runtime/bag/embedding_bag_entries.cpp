#include "runtime/bag/embedding_bag_entries.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <type_traits>

#include "runtime/core/index_faults.h"
#include "runtime/dispatch/kernel.h"
#include "runtime/staging/convert.h"
#include "tables/narrow_indices.h"

namespace sylvite::runtime {

namespace {

// Consecutive entries that lie evenly spaced in a tensor shaped like `indices`.
struct Run {
  std::int64_t entry;
  std::int64_t count;
  std::int64_t offset;
  std::int64_t stride;
};

template <class Visit>
void for_each_run(const Tensor& tensor, std::int64_t begin, std::int64_t end, Visit visit) {
  if (begin == end) return;
  const std::int64_t length = tensor.rank() == 2 ? tensor.sizes[1] : 1;
  const std::int64_t stride = tensor.strides[length == 1 ? 0 : 1];
  if (tensor.strides[0] == length * stride) {
    visit(Run{begin, end - begin, begin * stride, stride});
    return;
  }
  while (begin < end) {
    const std::int64_t column = begin % length;
    const std::int64_t count = std::min(length - column, end - begin);
    visit(Run{begin, count, begin / length * tensor.strides[0] + column * stride, stride});
    begin += count;
  }
}

// Another thread may be changing the caller's indices and offsets, so each is copied once, and only
// the copy is checked and used. The fence keeps the compiler from going back to the original.
template <class From, class To>
void read_once(const From* from, std::int64_t stride, std::int64_t count, To* to) {
  if (stride == 1) {
    std::copy_n(from, count, to);
  } else {
    for (std::int64_t i = 0; i < count; ++i) to[i] = from[i * stride];
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

// Whether all of `count` contiguous indices are below `limit`, and none is negative.
bool narrow(Worker& worker, Elements indices, std::int64_t count, std::int64_t limit,
            std::int32_t* rows) {
  const auto as_unsigned = [](auto* first) {
    return Elements{reinterpret_cast<std::byte*>(first), u32};
  };
  std::uint32_t largest = 0;
  worker.run(find_kernel(narrow_indices_kernels, worker.target, {.input = indices.type}).run,
             KernelBuffer(indices, {{count, 1}}), KernelBuffer(as_unsigned(rows), {{count, 1}}),
             KernelBuffer(as_unsigned(&largest), {}));
  return largest < limit;
}

// An unsigned index is read as signed: one that this makes negative is past the end of any table.
template <class Index>
void read_rows_of_run(Worker& worker, const BagEntries& p, const Run& run, std::int32_t* rows) {
  const Elements indices{(p.indices.elements() + run.offset).data, sizeof(Index) == 4 ? i32 : i64};
  if (run.stride == 1 && run.count >= protocol::kFewestToNarrow && run.count <= kMaxTiledExtent &&
      narrow(worker, indices, run.count, p.total_rows, rows)) {
    return;
  }
  // This is also the way to a message, which must name the very value that failed.
  std::array<Index, 512> copy;
  for (std::int64_t done = 0; done < run.count; done += std::ssize(copy)) {
    const std::int64_t count = std::min(std::ssize(copy), run.count - done);
    read_once(indices.as<const Index>() + done * run.stride, run.stride, count, copy.data());
    for (std::int64_t i = 0; i < count; ++i) {
      if (copy[i] < 0 || copy[i] >= p.total_rows) {
        check_row(run.entry + done + i, p.bag_length(), copy[i], p.indices.type, p.total_rows,
                  p.is_window());
      }
      rows[done + i] = static_cast<std::int32_t>(copy[i]);
    }
  }
}

void read_offsets(const Tensor& offsets, std::int64_t* to) {
  const auto read = [&](const auto* from) {
    read_once(from, offsets.strides[0], offsets.count, to);
  };
  if (offsets.type == i32) return read(offsets.elements().as<std::int32_t>());
  if (offsets.type == u32) return read(offsets.elements().as<std::uint32_t>());
  read(offsets.elements().as<std::int64_t>());
}

void read_weights(Worker& worker, const Tensor& weights, const Chunk& chunk, Elements to) {
  if (weights.rank() == 2 && chunk.bags > 1) {
    const std::int64_t length = weights.sizes[1];
    return convert(worker, weights.elements() + chunk.first_bag * weights.strides[0], to,
                   {{length, {weights.strides[1], 1}}, {chunk.bags, {weights.strides[0], length}}});
  }
  for_each_run(weights, chunk.begin, chunk.end, [&](const Run& run) {
    convert(worker, weights.elements() + run.offset, to + (run.entry - chunk.begin),
            {{run.count, {run.stride, 1}}});
  });
}

// Replaces each row by map(row), and closes up those for which that is negative. `Weight` is void
// if there are no weights.
template <class Weight, class Map>
void filter_as(const Entries& entries, Map map) {
  std::int32_t* const rows = entries.rows;
  std::int32_t kept = 0;
  std::int32_t entry = 0;
  for (std::int64_t bag = 1; bag <= entries.bags; ++bag) {
    for (const std::int32_t end = entries.bounds[bag]; entry < end; ++entry) {
      const std::int32_t row = map(rows[entry]);
      rows[kept] = row;
      if constexpr (!std::is_void_v<Weight>) {
        entries.weights.as<Weight>()[kept] = entries.weights.as<Weight>()[entry];
      }
      kept += row >= 0 ? 1 : 0;
    }
    entries.bounds[bag] = kept;
  }
}

template <class Map>
void filter(const Entries& entries, Map map) {
  if (entries.weights.data == nullptr) return filter_as<void>(entries, map);
  if (entries.weights.type == f32) return filter_as<float>(entries, map);
  filter_as<double>(entries, map);
}

}  // namespace

void read_bag_starts(const BagEntries& p, std::int64_t* starts) {
  if (!p.offsets) {
    for (std::int64_t bag = 0; bag <= p.bags; ++bag)
      starts[bag] = bag * p.indices.sizes[p.indices.rank() - 1];
    return;
  }
  const std::int64_t entries = p.indices.count;
  starts[p.bags] = p.bags == 0 ? 0 : entries;  // Unless the last offset says otherwise.
  read_offsets(*p.offsets, starts);
  if (starts[0] == 0 && starts[p.bags] <= entries && std::is_sorted(starts, starts + p.bags + 1)) {
    return;
  }
  for (std::int64_t i = 0; i < p.offsets->count; ++i) {
    check_offset(i, starts[i], p.offsets->type, starts[std::max<std::int64_t>(i - 1, 0)], entries);
  }
}

void read_rows(Worker& worker, const BagEntries& p, std::int64_t begin, std::int64_t end,
               std::int32_t* rows) {
  const auto read =
      p.indices.type.bits == 64 ? read_rows_of_run<std::int64_t> : read_rows_of_run<std::int32_t>;
  for_each_run(p.indices, begin, end,
               [&](const Run& run) { read(worker, p, run, rows + (run.entry - begin)); });
}

ChunkEntries::ChunkEntries(Worker& worker, const BagProblem& p, const std::int64_t* starts,
                           const Chunk& chunk)
    : integers_(worker.scratch,
                2 * chunk.bags + 1 + (chunk.end - chunk.begin) + 1 + protocol::kIndexRoom),
      widened_weights_(worker.scratch, p.weights_type(),
                       p.per_sample_weights ? chunk.end - chunk.begin + 1 : 0) {
  bags = chunk.bags;
  bounds = integers_.data();
  sizes = bounds + bags + 1;
  rows = sizes + bags;
  weights = widened_weights_;

  bounds[0] = 0;
  for (std::int64_t bag = 1; bag < bags; ++bag) {
    bounds[bag] = static_cast<std::int32_t>(starts[chunk.first_bag + bag] - chunk.begin);
  }
  bounds[bags] = static_cast<std::int32_t>(chunk.end - chunk.begin);
  read_rows(worker, p, chunk.begin, chunk.end, rows);
  if (p.per_sample_weights) read_weights(worker, *p.per_sample_weights, chunk, weights);

  if (p.padding_row) {
    filter(*this,
           [padding = *p.padding_row](std::int32_t row) { return row == padding ? -1 : row; });
  }
  for (std::int64_t bag = 0; bag < bags; ++bag) sizes[bag] = bounds[bag + 1] - bounds[bag];
  if (p.is_window()) {
    const auto first = static_cast<std::int32_t>(p.first_row);
    filter(*this, [first, count = p.rows](std::int32_t row) {
      return row - first < count ? row - first : -1;
    });
  }
}

void write_offset2bag(const Tensor& offset2bag, std::int64_t begin, std::int64_t end,
                      std::int64_t bag) {
  for_each_run(offset2bag, begin, end, [&](const Run& run) {
    std::int64_t* const first = offset2bag.elements().as<std::int64_t>() + run.offset;
    for (std::int64_t i = 0; i < run.count; ++i) first[i * run.stride] = bag;
  });
}

}  // namespace sylvite::runtime
