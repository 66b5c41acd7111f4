// PyTorch's own mm, bmm and addmm on the CPU, called on its stable C handles. Its boxed call from
// Python costs more than a small product does.
#pragma once

#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "python/core/aten/thresholds.h"

namespace sylvite::python {

// One reference to a tensor, as its C functions have it.
struct ReleaseHandle {
  void operator()(void* handle) const;
};
using TensorHandle = std::unique_ptr<void, ReleaseHandle>;

// These two need the GIL, and give null if they fail.
TensorHandle handle_of(nb::handle tensor);
nb::object object_of(const TensorHandle& tensor);

struct Operands {
  TensorHandle addend, a, b, out;  // The first and the last may be null.
};

class PytorchsProduct {
 public:
  // Whether this PyTorch has all the functions, as 2.14 and later do.
  static bool exists();
  // `name` is that of the ATen operator, without its overload.
  PytorchsProduct(std::string_view name, const Thresholds& thresholds);

  // Judged by type and sizes alone. An odd call may be one that PyTorch refuses, and only a large
  // one is worth taking. A brief one is over before another thread could use the GIL.
  enum class Verdict : std::uint8_t { odd, brief, small, large };
  [[nodiscard]] Verdict judge(const Operands& operands) const;

  // These two write to `out`, which they make if need be. The first is mm or bmm, and throws
  // PyTorch's own exceptions. The second is addmm, and is false if PyTorch has refused.
  void multiply(Operands& operands) const;
  static bool multiply_and_add(Operands& operands);

 private:
  std::int32_t rank_;
  Thresholds thresholds_;
};

}  // namespace sylvite::python
