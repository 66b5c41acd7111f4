// Registers mm and bmm on the CPU through PyTorch's stable C functions, so that a call which goes
// back never enters Python. Those functions cannot pass addmm's alpha and beta.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "python/core/aten/aten.h"
#include "python/core/aten/takeover.h"
#include "python/core/torch_library.h"

namespace sylvite::python {

namespace {

constexpr std::array kOperators = {"mm", "mm.out", "bmm", "bmm.out"};
// PyTorch gives a kernel no state of its own, and only one library is in force at a time.
std::array<Takeover*, kOperators.size()> in_force;

// If this fails, say for want of scratch, PyTorch can still try.
bool take(const Takeover& takeover, Operands& operands) {
  const nb::gil_scoped_acquire acquired;
  const nb::object a = object_of(operands.a), b = object_of(operands.b);
  const nb::object out = operands.out ? object_of(operands.out) : nb::none();
  if (!a.is_valid() || !b.is_valid() || !out.is_valid()) return false;
  try {
    const nb::object result = takeover.attempt(a, b, out);
    if (result.is_none()) return false;
    operands.out = handle_of(result);
    return operands.out != nullptr;
  } catch (const nb::python_error&) {
    return false;
  }
}

// It owns the tensors on the stack, and leaves its result there.
template <std::size_t Operator>
void kernel(std::uint64_t* stack, std::uint64_t arguments, std::uint64_t /*results*/) {
  Takeover& takeover = *std::get<Operator>(in_force);
  const PytorchsProduct& pytorchs = *takeover.product;  // NOLINT(*-unchecked-optional-access)
  const auto tensor = [&](std::uint64_t i) {
    return TensorHandle(i < arguments ? reinterpret_cast<void*>(stack[i]) : nullptr);
  };
  Operands operands{nullptr, tensor(0), tensor(1), tensor(2)};
  if (pytorchs.judge(operands) == PytorchsProduct::Verdict::large && take(takeover, operands)) {
    ++takeover.taken;
  } else {
    ++takeover.returned;
    pytorchs.multiply(operands);
  }
  stack[0] = reinterpret_cast<std::uint64_t>(operands.out.release());
}

// PyTorch gets its own kernels back when this is dropped.
class NativeLibrary {
 public:
  NativeLibrary()
      : library_(nullptr, find_in_torch<int(void*)>("aoti_torch_delete_library_object")) {
    using Open = int(const char* space, const char* key, const char* file, std::uint32_t line,
                     void** library);
    void* opened = nullptr;
    check(
        find_in_torch<Open>("aoti_torch_library_init_impl")("aten", "CPU", "sylvite", 0, &opened));
    library_.reset(opened);
  }

  // False if the operator has to be registered from Python.
  bool add(std::string_view name, Takeover& takeover) {
    using Kernel = decltype(&kernel<0>);
    constexpr std::array<Kernel, kOperators.size()> kKernels = {kernel<0>, kernel<1>, kernel<2>,
                                                                kernel<3>};
    const auto add_kernel =
        find_in_torch<int(void*, const char*, Kernel)>("aoti_torch_library_impl");
    for (std::size_t i = 0; i < kOperators.size(); ++i) {
      if (name != kOperators.at(i) || !takeover.product) continue;
      in_force.at(i) = &takeover;
      check(add_kernel(library_.get(), kOperators.at(i), kKernels.at(i)));
      return true;
    }
    return false;
  }

 private:
  static void check(int status) {
    if (status != 0) throw std::runtime_error("PyTorch has refused Sylvite's kernels");
  }

  std::unique_ptr<void, int (*)(void*)> library_;
};

}  // namespace

void define_native_library(nb::module_& module) {
  nb::class_<NativeLibrary>(module, "NativeLibrary")
      .def(nb::init<>())
      .def("add", &NativeLibrary::add, nb::keep_alive<1, 3>());
}

}  // namespace sylvite::python
