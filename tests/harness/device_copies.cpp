#include "harness/device_copies.h"

#include <cstring>
#include <numeric>
#include <span>
#include <vector>

#include "harness/failure.h"

namespace sylvite_test {

template <class Visit>
void DeviceCopies::for_each_part(Visit visit) const {
  for (const auto& [storage, copy] : copies_) {
    for (const std::span<std::byte> part : storage->parts_in_use()) {
      visit(part, copy.memory.get() + (part.data() - storage->data()), copy);
    }
  }
}

sylvite_tensor DeviceCopies::view_of(const Tensor& tensor, Access access) {
  sylvite_tensor view = tensor.view();
  view.device = device_;
  if (!is_cuda(device_) || view.data == nullptr) return view;

  Copy& copy = copies_[&tensor.storage()];
  if (!copy.memory) {
    // A simulator allocates lazily, so only this shows that a test would not fit a card of 78 GiB.
    constexpr std::size_t kMostBytes = std::size_t{60} << 30;
    std::size_t bytes = 0;
    for (const auto& [storage, each] : copies_) bytes += storage->size();
    if (bytes > kMostBytes) throw Failure("the call's tensors take over 60 GiB of the device");
    copy.memory = allocate_on(device_, tensor.storage().size());
  }
  copy.written |= access == Access::write;
  copy.distinct |= access == Access::read_distinct;
  view.data = copy.memory.get();
  return view;
}

void DeviceCopies::upload() const {
  for_each_part([&](std::span<std::byte> host, std::byte* copy, const Copy& /*of*/) {
    copy_bytes(device_, copy, host.data(), host.size());
  });
}

void DeviceCopies::upload_zeros() const {
  for_each_part([&](std::span<std::byte> host, std::byte* copy, const Copy& of) {
    std::vector<std::int64_t> words(host.size() / sizeof(std::int64_t) + 1);
    if (of.distinct) std::iota(words.begin(), words.end(), 0);
    copy_bytes(device_, copy, reinterpret_cast<const std::byte*>(words.data()), host.size());
  });
}

void DeviceCopies::download() const {
  for_each_part([&](std::span<std::byte> host, const std::byte* copy, const Copy& of) {
    const bool written = of.written;
    Bytes input(written ? 0 : host.size());
    copy_bytes(device_, written ? host.data() : input.data(), copy, host.size());
    if (!written && std::memcmp(input.data(), host.data(), host.size()) != 0) {
      throw Failure("an input was changed on the device");
    }
  });
}

}  // namespace sylvite_test
