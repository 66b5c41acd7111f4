// Finding a generated kernel in its table (see generators/kernels.cmake), and describing memory
// to it.
#pragma once

#include <HalideRuntime.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <string_view>

#include "runtime/dtype.h"
#include "runtime/error.h"
#include "runtime/isa.h"
#include "runtime/kernel_info.h"
#include "runtime/layout.h"
#include "runtime/tensor.h"

namespace sylvite::runtime {

// Tells most kernels apart with one comparison. Comparing names would be much of a small call.
constexpr std::uint64_t fingerprint(std::string_view variant, std::string_view form, DType input,
                                    DType output) {
  const auto of = [](std::string_view word) {
    return word.empty() ? 0 : word.size() << 8 | static_cast<unsigned char>(word.front());
  };
  return of(variant) << 48 | of(form) << 32 | std::uint64_t{input.bits} << 24U | input.code << 16U |
         output.bits << 8U | output.code;
}

template <class Function>
struct Kernel : KernelInfo {
  constexpr Kernel(const KernelInfo& info, Function* function)
      : KernelInfo(info), key(fingerprint(variant, form, input, output)), run(function) {}
  std::uint64_t key;
  Function* run;
};

// The kernel for the best instruction set up to `isa`.
template <class Function, std::size_t Count>
const Kernel<Function>& find_kernel(const std::array<Kernel<Function>, Count>& table,
                                    std::string_view variant, Isa isa, DType input, DType output,
                                    std::string_view form = "") {
  const Kernel<Function>* best = nullptr;
  const std::uint64_t key = fingerprint(variant, form, input, output);
  for (const Kernel<Function>& kernel : table | std::views::reverse) {
    if (kernel.key == key && can_run(isa, kernel.isa) &&
        (best == nullptr || kernel.isa > best->isa) && kernel.variant == variant &&
        kernel.form == form) {
      best = &kernel;
    }
  }
  if (best == nullptr) unsupported("there is no ", variant, " kernel from ", input, " to ", output);
  return *best;
}

// The first kernel that suits.
template <class Table, class Predicate>
const auto& find_kernel(const Table& table, Predicate suits) {
  const auto found = std::ranges::find_if(table, suits);
  if (found == table.end()) unsupported("there is no kernel for this call");
  return *found;
}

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
  std::array<halide_dimension_t, 4> dims_;
  halide_buffer_t buffer_{};
};

}  // namespace sylvite::runtime
