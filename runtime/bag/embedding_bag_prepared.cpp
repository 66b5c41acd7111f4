#include "runtime/bag/embedding_bag_prepared.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/cuda/gpu.h"
#include "tables/embedding_bag_describe.h"
#include "tables/embedding_bag_owners.h"
#include "tables/embedding_bag_prepare.h"
#include "tables/embedding_bag_report.h"
#include "tables/embedding_bag_sizes.h"

namespace sylvite::runtime {

namespace {

using protocol::kLookupWords;
using protocol::kMostLookups;

// What one block checks. The bounds, and each table's entries, start a new one.
constexpr std::int64_t kBlock = protocol::kCheckedInBlock;
constexpr std::int64_t kRoomForUnreadIndex = sizeof(std::int64_t) / sizeof(std::int32_t);

std::int64_t checked_room(std::span<const BagEntries* const> tables, std::int64_t first_entry) {
  std::int64_t room = first_entry;
  for (const BagEntries* const table : tables) room += PreparedEntries::room_for_entries(*table);
  if (room > kMaxEntries) {
    unsupported("there are ", tables.front()->indices.count, " indices and ", tables.front()->bags,
                " bags, but on CUDA the limit for both together is ", kMaxEntries - 2 * kBlock);
  }
  return room;
}

}  // namespace

void send_descriptions(Worker& worker, std::span<const std::byte> descriptions, Elements to) {
  constexpr int kWords = kMostLookups * kLookupWords;
  std::array<std::int64_t, kWords> words{};
  std::memcpy(words.data(), descriptions.data(), descriptions.size());
  std::array<void*, kWords + 2> arguments{};
  for (int i = 0; i < kWords; ++i) arguments[i + 1] = &words[i];
  KernelBuffer destination;
  arguments.back() = destination.describe(to, {{std::ssize(descriptions) / i64.bytes(), 1}});
  worker.run_by_array(embedding_bag_describe_kernels.front().run, arguments.data());
}

DescribedTables::DescribedTables(Worker& worker, const List& list, std::int64_t bags)
    : worker_(worker),
      first_(list[0]),
      count_(list.size()),
      bags_(bags),
      on_device_(worker.scratch, i64, count_ * kLookupWords) {
  if (count_ > 1) {
    send_descriptions(worker, std::as_bytes(std::span(list.begin(), list.end())), on_device_);
  }
}

std::int64_t BagLists::stretch() const {
  // One bag of all the entries then takes about as long over its pieces as each of those takes.
  // Being a power of two no larger than a block, it also keeps tables apart.
  const auto root = static_cast<std::uint64_t>(std::sqrt(entries));
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(std::bit_ceil(root) / 4), 256, kBlock);
}

std::int64_t BagLists::pieces() const {
  return longest <= stretch() ? 0 : 2 * ceil_div(entries, stretch());
}

void BagLists::count_sizes(Worker& worker, Elements sizes, std::int64_t stride) const {
  const std::int64_t room = std::max<std::int64_t>(pieces(), 1);
  const Lease of_pieces(worker.scratch, i64, room);
  const auto count = [&](bool items_are_pieces, Elements to, Axis items) {
    worker.run(embedding_bag_sizes_kernels.front().run, bounds_buffer(), rows_buffer(), stretch(),
               items_are_pieces, KernelBuffer(of_pieces, {{room, 1}}), KernelBuffer(to, {items}));
  };
  if (pieces() > 0) count(true, of_pieces, {room, 1});
  count(false, sizes, {bags, stride});
}

void BagLists::find_owners(Worker& worker, Elements owners, Axis inner, Axis outer) const {
  worker.run(embedding_bag_owners_kernels.front().run, bounds_buffer(), inner.extent,
             KernelBuffer(owners, {inner, outer}));
}

std::int64_t PreparedEntries::room_for_entries(const BagEntries& table) {
  return round_up(std::max<std::int64_t>(table.indices.count, 1), kBlock);
}

std::int64_t PreparedEntries::room_for(const BagEntries& table) {
  return round_up(table.bags + 1, kBlock) + room_for_entries(table);
}

void PreparedEntries::check_room(const BagEntries& table) {
  checked_room(std::array{&table}, round_up(table.bags + 1, kBlock));
}

PreparedEntries::PreparedEntries(Worker& worker, std::span<const BagEntries* const> tables,
                                 DescribedTables::List list, cuda::Culprit culprit, Relay relay)
    : BagLists{},
      first_entry_(round_up(std::ssize(tables) * (tables.front()->bags + 1), kBlock)),
      prepared_(worker.scratch, i32, checked_room(tables, first_entry_) + kRoomForUnreadIndex),
      lookups_(worker, lay_out(tables, list), tables.front()->bags),
      findings_(worker.scratch, i32, blocks() * protocol::kFindingWords) {
  const DType index_type = tables.front()->indices.type;
  const DType offset_type = offsets_type(*tables.front());
  const auto& kernel =
      find_kernel(embedding_bag_prepare_kernels, worker.target,
                  {.input = index_type.as_signed(), .output = offset_type.as_signed()});
  lookups_.run(kernel.run, all_memory(kernel.input), all_memory(kernel.output), first_entry_,
               cuda::origin_word(culprit, index_type, offset_type),
               KernelBuffer(prepared_, {{kBlock, 1}, {blocks(), kBlock}}), findings().buffer());
  if (relay == Relay::by_caller) return;
  const cuda::FaultRecord& record = worker.gpu->fault_record();
  worker.run(embedding_bag_report_kernels.front().run, findings().buffer(), record.first_word(),
             record.whole(protocol::kRelayThreads));
}

DescribedTables::List& PreparedEntries::lay_out(std::span<const BagEntries* const> tables,
                                                DescribedTables::List& list) {
  bounds = prepared_;
  bags = std::ssize(tables) * (tables.front()->bags + 1) - 1;
  rows = prepared_ + first_entry_;
  // The kernels load an element even of a tensor that has none, and ignore it.
  std::byte* const spare = (prepared_ + checked_room(tables, first_entry_)).data;
  const auto locate = [&](const Tensor* tensor, DType type) {
    return offset_in_memory({tensor != nullptr && !tensor->empty() ? tensor->data : spare, type});
  };
  const auto narrow = [](std::int64_t n) { return static_cast<std::int32_t>(n); };

  for (int t = 0; t < list.size(); ++t) {
    const BagEntries& table = *tables[t];
    const Tensor& indices = table.indices;
    const Tensor* const offsets = table.offsets ? &*table.offsets : nullptr;
    TableDescription& lookup = list[t];
    lookup.indices_offset = locate(&indices, indices.type);
    lookup.indices_stride = indices.strides[indices.rank() - 1];
    lookup.offsets_offset = locate(offsets, offsets_type(table));
    lookup.bag_stride = (offsets != nullptr ? *offsets : indices).strides[0];
    lookup.rows = narrow(table.rows);
    lookup.total_rows = narrow(table.total_rows);
    lookup.first_row = narrow(table.first_row);
    lookup.padding_row = narrow(table.padding_row.value_or(-1));
    lookup.entries = narrow(indices.count);
    lookup.offset_count = narrow(offsets != nullptr ? offsets->count : 0);
    lookup.bag_length = narrow(table.bag_length());
    lookup.first_entry = narrow(entries);
    lookup.number = narrow(table.number);
    entries += room_for_entries(table);
    longest = std::max(longest, indices.sizes[indices.rank() - 1]);
  }
  return list;
}

}  // namespace sylvite::runtime
