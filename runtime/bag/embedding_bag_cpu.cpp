// Cuts the bags of all tables into chunks of about equal work. A thread checks a chunk's indices
// and then, while they are still in its cache, pools it. A long bag is pooled in segments, and then
// those are.
#include <algorithm>
#include <array>
#include <span>

#include "runtime/bag/embedding_bag.h"
#include "runtime/bag/embedding_bag_entries.h"
#include "runtime/bag/embedding_bag_pooling.h"
#include "runtime/core/index_faults.h"
#include "runtime/core/layout.h"

namespace sylvite::runtime {

namespace {

// It sets the order of additions, so it may not depend on the thread count.
constexpr std::int64_t kSegmentEntries = 2048;

// From this many on average, wide rows are worth reading several at a time.
constexpr std::int64_t kLongBagEntries = 8;

// What each segment pooled to, and from how many entries.
struct Partials {
  Matrix rows;
  std::int32_t* counts;
};

// One table's share of the call's scratch.
struct Table {
  const BagProblem* problem;
  Matrix rows;
  const std::int64_t* starts;
  std::int64_t chunk_cost;
  std::int64_t segments;
  Partials partials;
};

struct Task {
  const Table* table;
  Chunk chunk;
  std::int64_t segment;  // Its row among the partial results, or -1 for whole bags.
};

// Reading a row and writing one each count as 1.
std::int64_t cost_of_first(std::int64_t bags, const std::int64_t* starts) {
  return starts[bags] + bags;
}

std::int64_t row_bytes(const BagProblem& p) {
  return std::max<std::int64_t>(p.weight.sizes[1] * p.weight.type.bytes(), 64);
}

// Large enough to hide a chunk's start, when nothing is prefetched yet; small enough to share out.
std::int64_t choose_chunk_cost(double all_bytes, std::int64_t row_bytes, int threads) {
  constexpr std::int64_t kMaxChunkBytes = 1 << 20;
  const auto cost = static_cast<std::int64_t>(all_bytes / static_cast<double>(row_bytes));
  const std::int64_t share = threads == 1 ? cost : std::max<std::int64_t>(cost / 8 / threads, 64);
  return std::clamp<std::int64_t>(std::min(share, kMaxChunkBytes / row_bytes), 1, kSegmentEntries);
}

std::int64_t most_tasks(std::int64_t bags, const std::int64_t* starts, std::int64_t chunk_cost) {
  // Any two chunks in a row cost more than one may.
  return std::min(bags, 2 * cost_of_first(bags, starts) / chunk_cost + 1) +
         starts[bags] / kSegmentEntries;
}

// Returns the end of the tasks that it has written.
Task* cut(Table& table, Task* next) {
  const BagProblem& p = *table.problem;
  const std::int64_t* const starts = table.starts;
  for (std::int64_t first = 0, last = 0; first < p.bags; first = last) {
    // The first bag is always taken; `last` is the first later one that does not fit.
    const std::span later(starts + first + 1, starts + p.bags);
    const auto fits = [&](const std::int64_t& start) {
      return cost_of_first(&start - starts + 1, starts) - cost_of_first(first, starts) <=
             table.chunk_cost;
    };
    last = first + 1 + (std::ranges::partition_point(later, fits) - later.begin());
    // Segments would each name a winner of their own, so max_indices keeps bags whole.
    if (starts[last] - starts[first] <= kSegmentEntries || p.max_indices) {
      *next++ = {&table, {first, last - first, starts[first], starts[last]}, -1};
      continue;
    }
    for (std::int64_t begin = starts[first]; begin < starts[last]; begin += kSegmentEntries) {
      *next++ = {&table,
                 {first, 1, begin, std::min(begin + kSegmentEntries, starts[last])},
                 table.segments++};
    }
  }
  return next;
}

void write_bag_size(const BagProblem& p, std::int64_t bag, std::int64_t size) {
  if (p.bag_size) p.bag_size->elements().as<std::int64_t>()[bag * p.bag_size->strides[0]] = size;
}

const char* pool_task(Worker& worker, const Task& task) {
  const BagProblem& p = *task.table->problem;
  const std::int64_t* const starts = task.table->starts;
  const Partials& partials = task.table->partials;
  const Chunk& chunk = task.chunk;
  const ChunkEntries entries(worker, p, starts, chunk);
  for (std::int64_t bag = chunk.first_bag; p.offset2bag && bag < chunk.first_bag + chunk.bags;
       ++bag) {
    write_offset2bag(*p.offset2bag, std::max(starts[bag], chunk.begin),
                     std::min(starts[bag + 1], chunk.end), bag);
  }

  const Matrix& table = task.table->rows;
  PoolingOptions pooling{.variant = p.pooling(),
                         .format = p.format,
                         .winners = p.winners,
                         .tuned = p.tuned,
                         .has_long_bags = starts[p.bags] >= kLongBagEntries * p.bags};
  if (task.segment >= 0) {
    partials.counts[task.segment] = entries.sizes[0];
    return pool(worker, pooling, table, entries, partials.rows.slice(task.segment, 1));
  }

  for (std::int64_t bag = 0; p.bag_size && bag < chunk.bags; ++bag) {
    write_bag_size(p, chunk.first_bag + bag, entries.sizes[bag]);
  }
  if (p.max_indices) {
    pool(worker, {.variant = Pooling::argmax, .first_row = p.first_row, .format = p.format}, table,
         entries, Matrix::of(*p.max_indices).slice(chunk.first_bag, chunk.bags));
  }
  pooling.mean = p.mode == BagMode::mean;
  return pool(worker, pooling, table, entries,
              Matrix::result_of(p).slice(chunk.first_bag, chunk.bags));
}

// A long bag's partial results are themselves a table, with one bag.
void pool_segments(Worker& worker, const BagProblem& p, std::int64_t bag,
                   const Partials& partials) {
  const LeasedArray<std::int32_t> rows(worker.scratch, partials.rows.rows + protocol::kIndexRoom);
  std::array<std::int32_t, 2> bounds{};
  std::int32_t size = 0;
  for (std::int32_t segment = 0; segment < partials.rows.rows; ++segment) {
    size += partials.counts[segment];
    // The zeros that stand for an empty segment must not win a max.
    if (partials.counts[segment] > 0) rows[bounds[1]++] = segment;
  }
  write_bag_size(p, bag, size);
  const Entries entries{1, bounds.data(), &size, rows.data(), {nullptr, partials.rows.first.type}};
  pool(worker,
       {.variant = p.mode == BagMode::max ? Pooling::max : Pooling::sum,
        .mean = p.mode == BagMode::mean},
       partials.rows, entries, Matrix::result_of(p).slice(bag, 1));
}

// Checks the offsets, and returns how many bytes the call will move.
double read_tables(std::span<const BagProblem> problems, std::int64_t* starts, Table* tables) {
  double bytes = 0;
  for (const BagProblem& p : problems) {
    in_lookup(p.number, [&] { read_bag_starts(p, starts); });
    if (p.offset2bag) write_offset2bag(*p.offset2bag, starts[p.bags], p.indices.count, -1);
    bytes += static_cast<double>(cost_of_first(p.bags, starts)) * static_cast<double>(row_bytes(p));
    *tables++ = {.problem = &p, .rows = Matrix::of(p.weight), .starts = starts};
    starts += p.bags + 1;
  }
  return bytes;
}

// The kernel reads a row with gaps one column at a time, so a small table of such rows is copied
// if each is named several times. Returns 0 for any other.
std::int64_t bytes_of_copy(const Table& table) {
  constexpr std::int64_t kMostBytes = 64 << 20;
  constexpr std::int64_t kLineBytes = 64;
  const Matrix& rows = table.rows;
  const std::int64_t elements = rows.rows * rows.columns;
  const bool pays = rows.column_stride != 1 && rows.columns > 2 &&
                    table.starts[table.problem->bags] >= 2 * rows.rows &&
                    elements <= kMostBytes / rows.first.type.bytes();
  return pays ? round_up(elements * rows.first.type.bytes(), kLineBytes) : 0;
}

void copy_rows_with_gaps(Worker& leader, std::span<Table> tables, std::byte* room) {
  for (Table& table : tables) {
    const std::int64_t bytes = bytes_of_copy(table);
    if (bytes == 0) continue;
    table.rows = dense_copy(leader, table.rows, {room, table.rows.first.type});
    room += bytes;
  }
}

}  // namespace

const char* embedding_bag_cpu(Worker& leader, std::span<const BagProblem> problems) {
  const std::int64_t count = std::ssize(problems);
  const LeasedArray<std::int64_t> starts(leader.scratch, count * (problems.front().bags + 1));
  const LeasedArray<Table> table_storage(leader.scratch, count);
  const std::span tables(table_storage.data(), problems.size());
  const double bytes = read_tables(problems, starts.data(), tables.data());
  constexpr double kBytesPerNanosecond = 10;
  leader.expect_work(bytes / kBytesPerNanosecond);

  std::int64_t copied_bytes = 0;
  for (const Table& table : tables) copied_bytes += bytes_of_copy(table);
  const Lease copies(leader.scratch, u8, copied_bytes);
  copy_rows_with_gaps(leader, tables, copies.data);

  std::int64_t room = 0;
  for (Table& table : tables) {
    table.chunk_cost = choose_chunk_cost(bytes, row_bytes(*table.problem), leader.threads());
    room += most_tasks(table.problem->bags, table.starts, table.chunk_cost);
  }
  const LeasedArray<Task> tasks(leader.scratch, room);
  Task* end = tasks.data();
  std::int64_t segments = 0;
  std::int64_t partial_elements = 0;
  for (Table& table : tables) {
    end = cut(table, end);
    segments += table.segments;
    partial_elements += table.segments * table.problem->width();
  }

  // Tables of one call have one type of accumulator.
  const Lease partial_rows(leader.scratch, accumulator_for(problems.front().weight.type),
                           partial_elements);
  const LeasedArray<std::int32_t> partial_counts(leader.scratch, segments);
  Partials next{{partial_rows}, partial_counts.data()};
  for (Table& table : tables) {
    const std::int64_t width = table.problem->width();
    table.partials = {Matrix::dense(next.rows.first, table.segments, width), next.counts};
    next = {{next.rows.first + table.segments * width}, next.counts + table.segments};
  }

  // A table without columns runs no kernel.
  const Task* const reported = std::find_if(
      tasks.data(), end, [](const Task& task) { return task.table->problem->width() > 0; });
  const char* first_kernel = "";
  leader.parallel_in_runs(end - tasks.data(), [&](Worker& worker, std::int64_t i) {
    const char* const kernel =
        in_lookup(tasks[i].table->problem->number, [&] { return pool_task(worker, tasks[i]); });
    if (&tasks[i] == reported) first_kernel = kernel;
  });

  leader.parallel_for(segments == 0 ? 0 : end - tasks.data(), [&](Worker& worker, std::int64_t i) {
    const auto& [table, chunk, first] = tasks[i];
    if (first < 0 || chunk.begin != table->starts[chunk.first_bag]) return;
    const std::int64_t own =
        ceil_div(table->starts[chunk.first_bag + 1] - chunk.begin, kSegmentEntries);
    pool_segments(worker, *table->problem, chunk.first_bag,
                  {table->partials.rows.slice(first, own), table->partials.counts + first});
  });
  return first_kernel;
}

}  // namespace sylvite::runtime
