#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "runtime/bag/entry_order.h"

namespace sylvite::runtime {

namespace {

using Keys = std::span<std::int64_t>;

std::int64_t row_of(std::int64_t key) { return key >> 32; }

bool wins(const Winners& winners, std::int64_t bag, std::int64_t row) {
  const Tensor& t = winners.max_indices;
  const std::int64_t* const own = t.elements().as<std::int64_t>() + bag * t.strides[0];
  for (std::int64_t column = 0; column < t.sizes[1]; ++column) {
    if (own[column * t.strides[1]] == row + winners.first_row) return true;
  }
  return false;
}

// Least digit first. Each pass keeps the order of equal digits, so that of a row's entries holds.
// A thread counts and moves a part of the keys, to places after those of the parts before it.
void sort_by_row(Worker& leader, Keys& keys, Keys& spare, std::int64_t rows) {
  constexpr int kMostDigitBits = 11, kFewestInPart = 1 << 14;
  const int row_bits = std::bit_width(static_cast<std::uint64_t>(rows));
  const auto digit_bits = static_cast<int>(ceil_div(row_bits, ceil_div(row_bits, kMostDigitBits)));
  const std::int64_t count = std::ssize(keys), digits = 1 << digit_bits;
  const std::int64_t parts = std::clamp<std::int64_t>(count / kFewestInPart, 1, leader.threads());
  const LeasedArray<std::int32_t> places(leader.scratch, parts * digits);
  for (int shift = 32; shift < 32 + row_bits; shift += digit_bits) {
    const auto for_each_key = [&](auto visit) {
      leader.parallel_for(parts, [=, own = places.data()](Worker& /*worker*/, std::int64_t part) {
        const Keys some = keys.first(count * (part + 1) / parts).subspan(count * part / parts);
        for (const std::int64_t key : some)
          visit(own[part * digits + (key >> shift & (digits - 1))], key);
      });
    };
    std::fill_n(places.data(), parts * digits, 0);
    for_each_key([](std::int32_t& place, std::int64_t /*key*/) { ++place; });
    std::int32_t next = 0;
    for (std::int64_t digit = 0; digit < digits; ++digit) {
      for (std::int64_t part = 0; part < parts; ++part) {
        const std::int32_t counted = std::exchange(places[part * digits + digit], next);
        next += counted;
      }
    }
    for_each_key([to = spare.data()](std::int32_t& place, std::int64_t key) { to[place++] = key; });
    std::swap(keys, spare);
  }
}

template <class Keeps>
SortedKeys sort_some(Worker& worker, std::span<const std::int32_t> named, std::int64_t rows,
                     Elements storage, Keeps keeps) {
  auto* const first = storage.as<std::int64_t>();
  std::size_t count = 0;
  for (std::int64_t entry = 0; entry < std::ssize(named); ++entry) {
    const std::int64_t row = named[entry];
    if (row >= 0 && keeps(entry, row)) first[count++] = row << 32 | entry;
  }

  Keys keys(first, count);
  Keys spare(first + named.size() + 1, count);
  constexpr std::size_t kFewestForDigits = 256;
  if (count < kFewestForDigits) {
    std::ranges::sort(keys);
  } else {
    sort_by_row(worker, keys, spare, rows);
  }
  *std::to_address(keys.end()) = std::int64_t{INT32_MAX} << 32;
  return {storage + (keys.data() - first), std::ssize(keys) + 1, storage + (spare.data() - first)};
}

SortedKeys sort(Worker& worker, const EntryList& entries, std::int64_t rows, const Winners* winners,
                Elements storage) {
  const std::span named(entries.rows().as<std::int32_t>(), entries.count());
  return sort_some(worker, named, rows, storage, [&](std::int64_t entry, std::int64_t row) {
    return winners == nullptr || wins(*winners, entries.owners().as<std::int64_t>()[entry], row);
  });
}

void group_all_rows(Worker& /*worker*/, const SortedKeys& sorted, std::int64_t rows,
                    Elements bounds) {
  auto* const begins = bounds.as<std::int32_t>();
  std::fill_n(begins, rows + 1, 0);
  for (const std::int64_t key : Keys(sorted.keys.as<std::int64_t>(), sorted.count - 1))
    ++begins[row_of(key) + 1];
  std::partial_sum(begins, begins + rows + 1, begins);
}

std::int64_t group_named_rows(Worker& /*worker*/, const SortedKeys& sorted, const Tensor& rows,
                              const Tensor& count, Elements bounds) {
  const auto* const keys = sorted.keys.as<std::int64_t>();
  auto* const begins = bounds.as<std::int32_t>();
  std::int64_t groups = 0;
  for (std::int32_t k = 0; k < sorted.count - 1; ++k) {
    if (k > 0 && row_of(keys[k]) == row_of(keys[k - 1])) continue;
    rows.elements().as<std::int64_t>()[groups * rows.strides[0]] = row_of(keys[k]);
    begins[groups++] = k;
  }
  begins[groups] = static_cast<std::int32_t>(sorted.count - 1);
  return *count.elements().as<std::int64_t>() = groups;
}

}  // namespace

SortedKeys sort_rows(Worker& worker, std::span<const std::int32_t> named, std::int64_t rows,
                     Elements storage) {
  return sort_some(worker, named, rows, storage, [](std::int64_t, std::int64_t) { return true; });
}

const EntryOrder kCpuEntryOrder{sort, group_all_rows, group_named_rows};

}  // namespace sylvite::runtime
