// Cuts the bags into chunks of about equal work. A thread checks a chunk's indices and then, while
// they are still in its cache, pools it. A long bag is pooled in segments, and then those are.
#include <algorithm>
#include <array>
#include <span>

#include "runtime/layout.h"
#include "runtime/ops/embedding_bag.h"
#include "runtime/ops/embedding_bag_entries.h"
#include "runtime/ops/embedding_bag_pooling.h"

namespace sylvite::runtime {

namespace {

// It sets the order of additions, so it may not depend on the thread count.
constexpr std::int64_t kSegmentEntries = 2048;

struct Task {
  Chunk chunk;
  std::int64_t segment;  // Its row among the partial results, or -1 for whole bags.
};

// What each segment pooled to, and from how many entries.
struct Partials {
  Matrix rows;
  std::int32_t* counts;
};

// Reading a row and writing one each count as 1.
std::int64_t cost_of_first(std::int64_t bags, const std::int64_t* starts) {
  return starts[bags] + bags;
}

// Large enough to hide a chunk's start, when nothing is prefetched yet; small enough to share out.
std::int64_t choose_chunk_cost(std::int64_t cost, std::int64_t row_bytes, int threads) {
  constexpr std::int64_t kMaxChunkBytes = 1 << 20;
  const std::int64_t share = threads == 1 ? cost : std::max<std::int64_t>(cost / 8 / threads, 64);
  return std::clamp<std::int64_t>(std::min(share, kMaxChunkBytes / row_bytes), 1, kSegmentEntries);
}

std::int64_t most_tasks(std::int64_t bags, const std::int64_t* starts, std::int64_t chunk_cost) {
  // Any two chunks in a row cost more than one may.
  return std::min(bags, 2 * cost_of_first(bags, starts) / chunk_cost + 1) +
         starts[bags] / kSegmentEntries;
}

std::span<Task> cut(const BagProblem& p, const std::int64_t* starts, std::int64_t chunk_cost,
                    Task* tasks) {
  Task* next = tasks;
  std::int64_t segments = 0;
  for (std::int64_t first = 0, last = 0; first < p.bags(); first = last) {
    // The first bag is always taken; `last` is the first later one that does not fit.
    const std::span later(starts + first + 1, starts + p.bags());
    const auto fits = [&](const std::int64_t& start) {
      return cost_of_first(&start - starts + 1, starts) - cost_of_first(first, starts) <=
             chunk_cost;
    };
    last = first + 1 + (std::ranges::partition_point(later, fits) - later.begin());
    // Segments would each name a winner of their own, so max_indices keeps bags whole.
    if (starts[last] - starts[first] <= kSegmentEntries || p.max_indices) {
      *next++ = {{first, last - first, starts[first], starts[last]}, -1};
      continue;
    }
    for (std::int64_t begin = starts[first]; begin < starts[last]; begin += kSegmentEntries) {
      *next++ = {{first, 1, begin, std::min(begin + kSegmentEntries, starts[last])}, segments++};
    }
  }
  return {tasks, next};
}

void write_bag_size(const BagProblem& p, std::int64_t bag, std::int64_t size) {
  if (p.bag_size) p.bag_size->elements().as<std::int64_t>()[bag * p.bag_size->strides[0]] = size;
}

const char* pool_task(Worker& worker, const BagProblem& p, const std::int64_t* starts,
                      const Task& task, const Partials& partials) {
  const Chunk& chunk = task.chunk;
  const ChunkEntries entries(worker, p, starts, chunk);
  for (std::int64_t bag = chunk.first_bag; p.offset2bag && bag < chunk.first_bag + chunk.bags;
       ++bag) {
    write_offset2bag(*p.offset2bag, std::max(starts[bag], chunk.begin),
                     std::min(starts[bag + 1], chunk.end), bag);
  }

  const Matrix table = Matrix::of(p.weight);
  if (task.segment >= 0) {
    partials.counts[task.segment] = entries.sizes[0];
    return pool(worker, {p.pooling()}, table, entries, partials.rows.slice(task.segment, 1));
  }

  for (std::int64_t bag = 0; p.bag_size && bag < chunk.bags; ++bag) {
    write_bag_size(p, chunk.first_bag + bag, entries.sizes[bag]);
  }
  if (p.max_indices) {
    pool(worker, {.variant = "argmax", .first_row = p.first_row}, table, entries,
         Matrix::of(*p.max_indices).slice(chunk.first_bag, chunk.bags));
  }
  return pool(worker, {.variant = p.pooling(), .mean = p.mode == BagMode::mean}, table, entries,
              Matrix::of(p.out).slice(chunk.first_bag, chunk.bags));
}

// A long bag's partial results are themselves a table, with one bag.
void pool_segments(Worker& worker, const BagProblem& p, std::int64_t bag,
                   const Partials& partials) {
  const LeasedArray<std::int32_t> rows(worker.scratch, partials.rows.rows);
  std::array<std::int32_t, 2> bounds{};
  std::int32_t size = 0;
  for (std::int32_t segment = 0; segment < partials.rows.rows; ++segment) {
    size += partials.counts[segment];
    // The zeros that stand for an empty segment must not win a max.
    if (partials.counts[segment] > 0) rows[bounds[1]++] = segment;
  }
  write_bag_size(p, bag, size);
  const Entries entries{1, bounds.data(), &size, rows.data(), {nullptr, partials.rows.first.type}};
  pool(worker, {.variant = p.mode == BagMode::max ? "max" : "sum", .mean = p.mode == BagMode::mean},
       partials.rows, entries, Matrix::of(p.out).slice(bag, 1));
}

}  // namespace

void embedding_bag_cpu(Call& call, const BagProblem& p) {
  Worker& leader = call.worker();
  const LeasedArray<std::int64_t> bag_starts(leader.scratch, p.bags() + 1);
  const std::int64_t* const starts = bag_starts.data();
  read_bag_starts(p, bag_starts.data());
  if (p.offset2bag) write_offset2bag(*p.offset2bag, starts[p.bags()], p.indices.count, -1);

  constexpr double kBytesPerNanosecond = 10;
  const std::int64_t cost = cost_of_first(p.bags(), starts);
  const std::int64_t row_bytes = std::max<std::int64_t>(p.width() * p.weight.type.bytes(), 64);
  leader.expect_work(static_cast<double>(cost) * static_cast<double>(row_bytes) /
                     kBytesPerNanosecond);

  const std::int64_t chunk_cost = choose_chunk_cost(cost, row_bytes, leader.threads());
  const LeasedArray<Task> storage(leader.scratch, most_tasks(p.bags(), starts, chunk_cost));
  const std::span<const Task> tasks = cut(p, starts, chunk_cost, storage.data());

  const std::int64_t segments =
      std::ranges::count_if(tasks, [](const Task& t) { return t.segment >= 0; });
  const Lease partial_rows(leader.scratch, accumulator_for(p.weight.type), segments * p.width());
  const LeasedArray<std::int32_t> partial_counts(leader.scratch, segments);
  const Partials partials{Matrix::dense(partial_rows, segments, p.width()), partial_counts.data()};

  leader.parallel_for(std::ssize(tasks), [&](Worker& worker, std::int64_t i) {
    const char* const kernel = pool_task(worker, p, starts, tasks[i], partials);
    if (i == 0) call.report_kernel(kernel);
  });
  if (segments == 0) return;

  leader.parallel_for(std::ssize(tasks), [&](Worker& worker, std::int64_t i) {
    const auto& [chunk, first] = tasks[i];
    if (first < 0 || chunk.begin != starts[chunk.first_bag]) return;
    const std::int64_t count = ceil_div(starts[chunk.first_bag + 1] - chunk.begin, kSegmentEntries);
    pool_segments(worker, p, chunk.first_bag,
                  {partials.rows.slice(first, count), partials.counts + first});
  });
}

}  // namespace sylvite::runtime
