#include "runtime/bag/entry_list.h"

#include "protocol/faults.h"
#include "runtime/bag/embedding_bag_entries.h"

namespace sylvite::runtime {

namespace {

// Before any scratch is taken.
std::int64_t checked_count(const Worker& worker, const BagEntries& entries) {
  if (worker.on_cuda()) PreparedEntries::check_room(entries);
  return entries.indices.count;
}

std::int64_t room_for(bool wanted, std::int64_t count) { return wanted && count > 0 ? count : 1; }

}  // namespace

EntryList::EntryList(Worker& worker, const BagEntries& entries, Wanted wanted,
                     cuda::Culprit culprit)
    : count_(checked_count(worker, entries)),
      owners_room_(room_for(wanted.owners, count_)),
      sizes_room_(room_for(wanted.sizes, entries.bags)),
      rows_(worker.scratch, i32,
            worker.on_cuda() ? 0 : room_for(true, count_) + protocol::kIndexRoom),
      owners_(worker.scratch, i64, owners_room_),
      sizes_(worker.scratch, i64, sizes_room_),
      starts_(worker.scratch, worker.on_cuda() ? 0 : entries.bags + 1) {
  if (!worker.on_cuda()) {
    list_on_cpu(worker, entries, wanted);
    return;
  }
  const BagEntries* const table = &entries;
  const BagLists& lists = prepared_.emplace(worker, std::span(&table, 1),
                                            DescribedTables::List{TableDescription{}}, culprit);
  if (wanted.owners && count_ > 0) lists.find_owners(worker, owners_, {count_, 1}, {1, 0});
  if (wanted.sizes && entries.bags > 0) lists.count_sizes(worker, sizes_, 1);
}

void EntryList::list_on_cpu(Worker& leader, const BagEntries& entries, Wanted wanted) const {
  constexpr std::int64_t kEntriesPerTask = 1 << 13;
  std::int64_t* const starts = starts_.data();
  read_bag_starts(entries, starts);
  const std::int64_t end = starts[entries.bags];
  std::fill(rows_.as<std::int32_t>() + end, rows_.as<std::int32_t>() + count_, protocol::kSkipped);
  if (wanted.owners) {
    std::fill(owners_.as<std::int64_t>() + end, owners_.as<std::int64_t>() + count_, -1);
  }

  // A task has the bags that start among its share of the entries.
  leader.expect_work(static_cast<double>(end) / 2);
  leader.parallel_for(end / kEntriesPerTask + 1, [&](Worker& worker, std::int64_t task) {
    const auto first_bag_of = [&](std::int64_t t) {
      return std::lower_bound(starts, starts + entries.bags, t * kEntriesPerTask) - starts;
    };
    list_bags(worker, entries, wanted, first_bag_of(task), first_bag_of(task + 1));
  });
}

void EntryList::list_bags(Worker& worker, const BagEntries& entries, Wanted wanted,
                          std::int64_t first, std::int64_t last) const {
  const std::int64_t* const starts = starts_.data();
  auto* const rows = rows_.as<std::int32_t>();
  read_rows(worker, entries, starts[first], starts[last], rows + starts[first]);

  const std::int64_t padding = entries.padding_row.value_or(-1);
  for (std::int64_t bag = first; bag < last; ++bag) {
    const std::span own(rows + starts[bag], rows + starts[bag + 1]);
    if (wanted.owners) std::fill_n(owners_.as<std::int64_t>() + starts[bag], own.size(), bag);
    if (wanted.sizes) {
      sizes_.as<std::int64_t>()[bag] =
          std::ssize(own) - (entries.padding_row ? std::ranges::count(own, padding) : 0);
    }
  }
  if (!entries.padding_row && !entries.is_window()) return;
  for (std::int32_t& row : std::span(rows + starts[first], rows + starts[last])) {
    const std::int64_t in_window = row - entries.first_row;
    const bool counts = row != padding && in_window >= 0 && in_window < entries.rows;
    row = counts ? static_cast<std::int32_t>(in_window) : protocol::kSkipped;
  }
}

}  // namespace sylvite::runtime
