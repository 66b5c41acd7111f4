#include "harness/tensors/storage.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace sylvite_test {
namespace {

std::size_t page_bytes() { return getpagesize(); }

constexpr std::size_t kMostWatchedBytes = std::size_t{1} << 30;
constexpr std::uint64_t kPoison = 0x7ffd'7ffd'7ffd'7ffd;

}  // namespace

Storage::Storage(std::size_t bytes, Fence fence) : size_(bytes) {
  const std::size_t whole_pages = (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
  void* mapping = mmap(nullptr, whole_pages + 2 * page_bytes(), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  pages_ = {static_cast<std::byte*>(mapping) + page_bytes(), whole_pages};
  data_ = pages_.data() + (fence == Fence::after ? whole_pages - bytes : 0);
  set_writable(true);
  std::fill_n(reinterpret_cast<std::uint64_t*>(pages_.data()), watched().size() / sizeof kPoison,
              kPoison);
}

Storage::~Storage() { munmap(pages_.data() - page_bytes(), pages_.size() + 2 * page_bytes()); }

std::byte* Storage::at(std::size_t offset) const {
  if (is_sparse()) pages_in_use_.insert(offset / page_bytes());
  return data_ + offset;
}

std::vector<std::span<std::byte>> Storage::parts_in_use() const {
  if (!is_sparse()) return {{data_, size_}};
  std::vector<std::span<std::byte>> parts;
  for (const std::size_t page : pages_in_use_) {
    parts.emplace_back(data_ + page * page_bytes(),
                       std::min(page_bytes(), size_ - page * page_bytes()));
  }
  return parts;
}

std::span<std::byte> Storage::watched() const { return is_sparse() ? pages_.first(0) : pages_; }

void Storage::set_writable(bool writable) const {
  if (pages_.empty()) return;  // An emulator would refuse.
  if (mprotect(pages_.data(), pages_.size(), PROT_READ | (writable ? PROT_WRITE : 0)) != 0) {
    throw std::system_error(errno, std::generic_category(), "mprotect");
  }
}

bool Storage::is_sparse() const { return pages_.size() > kMostWatchedBytes; }

bool is_poison(std::span<const std::byte> element) {
  return std::memcmp(element.data(), &kPoison, element.size()) == 0;
}

}  // namespace sylvite_test
