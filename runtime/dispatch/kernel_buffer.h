// The last step before a kernel runs: each tensor is described to it as Halide expects.
#pragma once

#include <HalideRuntime.h>

#include <array>
#include <cstdint>
#include <initializer_list>

#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"

namespace sylvite::runtime {

// A kernel's argument. Extents and strides must fit int32; axes are innermost first.
class KernelBuffer {
 public:
  KernelBuffer() = default;
  KernelBuffer(Elements elements, std::initializer_list<Axis> axes) { describe(elements, axes); }
  KernelBuffer(const KernelBuffer&) = delete;
  KernelBuffer& operator=(const KernelBuffer&) = delete;
  ~KernelBuffer() = default;

  halide_buffer_t* describe(Elements elements, std::initializer_list<Axis> axes) {
    buffer_.dimensions = 0;
    buffer_.host = elements.as<std::uint8_t>();
    // DLPack took its type codes from Halide. Kernels take bf16 as uint16.
    buffer_.type = {elements.type == bf16 ? halide_type_uint
                                          : static_cast<halide_type_code_t>(elements.type.code),
                    elements.type.bits};
    buffer_.dim = dims_.data();
    for (const Axis& axis : axes) {
      dims_[buffer_.dimensions++] = {0, static_cast<std::int32_t>(axis.extent),
                                     static_cast<std::int32_t>(axis.stride)};
    }
    // The stride of a lone element means nothing, but a kernel may insist on 1.
    if (buffer_.dimensions > 0 && dims_[0].extent == 1) dims_[0].stride = 1;
    return &buffer_;
  }

  operator halide_buffer_t*() { return &buffer_; }

 private:
  std::array<halide_dimension_t, 6> dims_;
  halide_buffer_t buffer_{};
};

}  // namespace sylvite::runtime
