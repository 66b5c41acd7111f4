// The gradient of max on the CPU has to know which entry each winning row came from. Each of these
// takes one bag after another, and finds where among its entries a row is first named.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cwchar>
#include <span>

#include "runtime/workers/worker.h"

namespace sylvite::runtime {

using BagRows = std::span<const std::int32_t>;
inline constexpr std::int32_t kNoEntry = -1;

// For few columns. It prepares nothing, and reads the bag anew for each of them.
class EntriesBySearch {
 public:
  void take_bag(BagRows rows) { rows_ = rows; }

  // The C library's search is vectorised, and std::find is not.
  [[nodiscard]] std::int32_t first_naming(std::int32_t row) const {
    static_assert(sizeof(wchar_t) == sizeof(row));
    const auto* const first = reinterpret_cast<const wchar_t*>(rows_.data());
    const wchar_t* const found = std::wmemchr(first, row, rows_.size());
    return found == nullptr ? kNoEntry : static_cast<std::int32_t>(found - first);
  }

 private:
  BagRows rows_;
};

// For a small table. It has a slot for every row of the window, which is all that it can find.
class EntriesByRow {
 public:
  EntriesByRow(Worker& worker, std::int64_t first_row, std::int64_t rows)
      : first_row_(static_cast<std::int32_t>(first_row)),
        spare_(static_cast<std::uint32_t>(rows)),
        slots_(worker.scratch, rows + 1) {
    std::fill_n(slots_.data(), rows + 1, kNoEntry);
  }

  // Entries are numbered on through the bags, so what earlier ones have left needs no clearing.
  void take_bag(BagRows rows) {
    const std::int32_t begin = begin_ = end_, first_row = first_row_;
    const std::uint32_t spare = spare_;
    end_ += static_cast<std::int32_t>(rows.size());
    for (std::int32_t i = end_ - begin - 1; i >= 0; --i) {
      slots_[std::min(static_cast<std::uint32_t>(rows[i] - first_row), spare)] = begin + i;
    }
  }

  [[nodiscard]] std::int32_t first_naming(std::int32_t row) const {
    return std::max(slots_[row - first_row_] - begin_, kNoEntry);
  }

 private:
  std::int32_t first_row_;
  std::uint32_t spare_;  // The slot for rows outside the window.
  std::int32_t begin_ = 0, end_ = 0;
  LeasedArray<std::int32_t> slots_;
};

// For any other. It is several times slower, but its scratch does not grow with the table.
class EntriesByHash {
 public:
  EntriesByHash(Worker& worker, std::int64_t longest_bag)
      : storage_(worker.scratch, room_for(longest_bag)) {}

  void take_bag(BagRows rows) {
    rows_ = rows;
    slots_ = std::span(storage_.data(), room_for(std::ssize(rows)));
    shift_ = 64 - std::countr_zero(slots_.size());
    std::ranges::fill(slots_, kNoEntry);
    for (auto i = static_cast<std::int32_t>(rows.size()) - 1; i >= 0; --i) slot_of(rows[i]) = i;
  }

  [[nodiscard]] std::int32_t first_naming(std::int32_t row) const { return slot_of(row); }

 private:
  // A quarter full, so that a search seldom takes a second step.
  static std::int64_t room_for(std::int64_t entries) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(4 * entries + 2)));
  }

  [[nodiscard]] std::int32_t& slot_of(std::int32_t row) const {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    std::size_t slot = static_cast<std::uint64_t>(row) * kGoldenRatio >> shift_;
    while (slots_[slot] != kNoEntry && rows_[slots_[slot]] != row) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slots_[slot];
  }

  BagRows rows_;
  LeasedArray<std::int32_t> storage_;
  std::span<std::int32_t> slots_;
  int shift_ = 0;
};

}  // namespace sylvite::runtime
