#include "runtime/cuda/fault_record.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "runtime/cuda/driver.h"

namespace sylvite::runtime::cuda {

namespace {

// An integer type in one byte: its code is 0 or 1, and its bits are even.
int pack(DType type) { return type.bits | type.code; }
DType unpack(std::uint32_t byte) {
  return {static_cast<std::uint8_t>(byte & 1), static_cast<std::uint8_t>(byte & 0xfe)};
}

}  // namespace

int origin_word(Culprit culprit, DType indices, DType offsets) {
  return static_cast<int>(culprit) | pack(indices) << 8 | pack(offsets) << 16;
}

FaultRecord::FaultRecord() {
  const OutsideCapture outside_capture;
  void* host = nullptr;
  void* device = nullptr;
  check(driver().allocate_host(&host, kWords * sizeof *words_, kHostMappedToDevice),
        "allocate pinned memory");
  const Result mapped = driver().host_on_device(&device, host, 0);
  if (mapped != 0) driver().free_host(host);
  check(mapped, "map pinned memory");
  words_ = static_cast<std::uint64_t*>(host);
  on_device_ = static_cast<std::byte*>(device);
  std::fill_n(words_, kWords, 0);
}

FaultRecord::~FaultRecord() { driver().free_host(words_); }

std::optional<Fault> FaultRecord::take() {
  std::array<std::uint32_t, kWords> field{};
  for (int i = 0; i < kWords; ++i) {
    const std::uint64_t word = std::atomic_ref(words_[i]).load();
    if (word == 0) return std::nullopt;
    field[i] = static_cast<std::uint32_t>(word);
  }
  for (int i = kWords - 1; i >= 0; --i) std::atomic_ref(words_[i]).store(0);
  const auto wide = [&](int i) {
    return static_cast<std::int64_t>(std::uint64_t{field[i + 1]} << 32 | field[i]);
  };
  return Fault{static_cast<Culprit>(field[0] & 0xff),
               unpack(field[0] >> 8),
               unpack(field[0] >> 16),
               static_cast<std::int32_t>(field[1]),
               static_cast<protocol::FaultSite>(field[2]),
               field[3],
               field[4],
               field[5],
               wide(6),
               wide(8)};
}

}  // namespace sylvite::runtime::cuda
