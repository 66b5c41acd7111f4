// PyTorch's own mm, bmm and addmm on the CPU, called through its stable C functions. Its boxed call
// from Python costs more than a small product does.
#pragma once

#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "python/core/aten/thresholds.h"

namespace sylvite::python {

// One reference to a tensor, as those functions have it.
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

  // Judged by type and sizes alone. A call that is odd may be one that PyTorch refuses.
  enum class Verdict : std::uint8_t { odd, small, large };
  [[nodiscard]] Verdict judge(const Operands& operands) const;

  // Into `out`, which it makes if need be. False if PyTorch has refused.
  bool multiply(Operands& operands) const;
  // After a refusal by mm or bmm, throws PyTorch's own exception.
  [[noreturn]] void throw_refusal(const Operands& operands) const;

 private:
  std::int32_t rank_;
  Thresholds thresholds_;
};

}  // namespace sylvite::python
