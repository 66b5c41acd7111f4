#include "harness/device_copies.h"

#include <cstring>
#include <span>

#include "harness/failure.h"

namespace sylvite_test {

template <class Visit>
void DeviceCopies::for_each_part(Visit visit) const {
  for (const auto& [storage, copy] : copies_) {
    for (const std::span<std::byte> part : storage->parts_in_use()) {
      visit(part, copy.memory.get() + (part.data() - storage->data()), copy.written);
    }
  }
}

sylvite_tensor DeviceCopies::view_of(const Tensor& tensor, Access access) {
  sylvite_tensor view = tensor.view();
  view.device = device_;
  if (!is_cuda(device_) || view.data == nullptr) return view;

  Copy& copy = copies_[&tensor.storage()];
  if (!copy.memory) copy.memory = allocate_on(device_, tensor.storage().size());
  copy.written |= access == Access::write;
  view.data = copy.memory.get();
  return view;
}

void DeviceCopies::upload() const {
  for_each_part([&](std::span<std::byte> host, std::byte* copy, bool /*written*/) {
    copy_bytes(device_, copy, host.data(), host.size());
  });
}

void DeviceCopies::upload_zeros() const {
  for_each_part([&](std::span<std::byte> host, std::byte* copy, bool /*written*/) {
    copy_bytes(device_, copy, Bytes(host.size()).data(), host.size());
  });
}

void DeviceCopies::download() const {
  for_each_part([&](std::span<std::byte> host, const std::byte* copy, bool written) {
    Bytes input(written ? 0 : host.size());
    copy_bytes(device_, written ? host.data() : input.data(), copy, host.size());
    if (!written && std::memcmp(input.data(), host.data(), host.size()) != 0) {
      throw Failure("an input was changed on the device");
    }
  });
}

}  // namespace sylvite_test
