// Tensors mirrored on a CUDA device. Each storage gets one allocation of its exact size, so views
// overlap as they do on the host, and an access past either end is out of bounds.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <map>

#include "harness/device.h"
#include "harness/tensors/tensor.h"

namespace sylvite_test {

enum class Access : std::uint8_t { read, read_distinct, write };

// For the CPU it copies nothing, and hands out the host's own views.
class DeviceCopies {
 public:
  explicit DeviceCopies(sylvite_device device) : device_(device) {}

  // Points into `tensor`, which must outlive this object.
  sylvite_tensor view_of(const Tensor& tensor, Access access);

  void upload() const;

  // Zeros are valid values, indices and offsets, and give other results than the real ones.
  // Indices that must be distinct count up instead, as int64.
  void upload_zeros() const;

  // Throws Failure if a storage that was only to be read has changed.
  void download() const;

 private:
  struct Copy {
    DeviceMemory memory;
    bool written = false;
    bool distinct = false;
  };

  // Calls visit(host bytes, their device address, their Copy) for each part in use.
  template <class Visit>
  void for_each_part(Visit visit) const;

  sylvite_device device_;
  std::map<const Storage*, Copy> copies_;
};

}  // namespace sylvite_test
