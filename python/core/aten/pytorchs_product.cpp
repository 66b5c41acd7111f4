#include "python/core/aten/pytorchs_product.h"

#include <sylvite/sylvite.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "python/core/torch_library.h"

namespace sylvite::python {

namespace {

class Functions {
 public:
  static const Functions& get() {
    static const Functions functions;
    return functions;
  }

  int (*from_python)(void* object, void** tensor);
  int (*to_python)(void* tensor, void* type, void** object);
  int (*release)(void* tensor);
  int (*rank_of)(void* tensor, std::int64_t* rank);
  int (*sizes_of)(void* tensor, std::int64_t** sizes);
  int (*strides_of)(void* tensor, std::int64_t** strides);
  int (*data_of)(void* tensor, const void** data);
  int (*mutable_data_of)(void* tensor, void** data);
  int (*type_of)(void* tensor, std::int32_t* type);
  int (*empty_strided)(std::int64_t rank, const std::int64_t* sizes, const std::int64_t* strides,
                       std::int32_t type, std::int32_t device, std::int32_t index, void** tensor);
  int (*addmm)(void* out, void* addend, void* a, void* b, double beta, double alpha);
  // at::cpu::mm_out and bmm_out. Their C wrappers pass the same handles on, but swallow exceptions,
  // and a kernel that is not in Python has no other way to raise PyTorch's own.
  void* (*mm)(void* out, void* a, void* b);
  void* (*bmm)(void* out, void* a, void* b);
  std::int32_t cpu, f16, bf16, f32, f64;
  bool are_all_there = true;

 private:
  Functions()
      : cpu(torch_constant("aoti_torch_device_type_cpu")),
        f16(torch_constant("aoti_torch_dtype_float16")),
        bf16(torch_constant("aoti_torch_dtype_bfloat16")),
        f32(torch_constant("aoti_torch_dtype_float32")),
        f64(torch_constant("aoti_torch_dtype_float64")) {
    const auto bind = [&](auto& function, const char* name) {
      bind_from_torch(function, name);
      are_all_there &= function != nullptr;
    };
    bind(from_python, "torch_tensor_from_pyobject");
    bind(to_python, "torch_tensor_to_pyobject");
    bind(release, "aoti_torch_delete_tensor_object");
    bind(rank_of, "aoti_torch_get_dim");
    bind(sizes_of, "aoti_torch_get_sizes");
    bind(strides_of, "aoti_torch_get_strides");
    bind(data_of, "torch_get_const_data_ptr");
    bind(mutable_data_of, "torch_get_mutable_data_ptr");
    bind(type_of, "aoti_torch_get_dtype");
    bind(empty_strided, "aoti_torch_empty_strided");
    bind(addmm, "aoti_torch_cpu_addmm_out");
    bind(mm, "_ZN2at3cpu6mm_outERNS_6TensorERKS1_S4_");
    bind(bmm, "_ZN2at3cpu7bmm_outERNS_6TensorERKS1_S4_");
  }
};

// A tensor's sizes and type. One that has none to give gets a rank of -1.
struct Outline {
  explicit Outline(const TensorHandle& tensor) {
    const Functions& torch = Functions::get();
    if (torch.type_of(tensor.get(), &type) != 0 || torch.rank_of(tensor.get(), &rank) != 0 ||
        torch.sizes_of(tensor.get(), &sizes) != 0) {
      rank = -1;
    }
  }

  // Any type but the four floats is given as an integer.
  [[nodiscard]] sylvite_tensor without_data() const {
    const Functions& torch = Functions::get();
    const sylvite_dtype dtype = type == torch.f32    ? dtype_of<float>
                                : type == torch.f64  ? dtype_of<double>
                                : type == torch.f16  ? sylvite_dtype{SYLVITE_FLOAT, 16, 1}
                                : type == torch.bf16 ? sylvite_dtype{SYLVITE_BFLOAT, 16, 1}
                                                     : dtype_of<std::int64_t>;
    return {.ndim = static_cast<std::int32_t>(rank), .dtype = dtype, .shape = sizes};
  }

  std::int64_t rank = -1;
  std::int64_t* sizes = nullptr;
  std::int32_t type = 0;
};

bool fit_together(const Outline& a, const Outline& b, std::int32_t rank) {
  return a.rank == rank && b.rank == rank && a.type == b.type &&
         a.sizes[rank - 1] == b.sizes[rank - 2] && (rank == 2 || a.sizes[0] == b.sizes[0]);
}

// Whether it has the product's type, and broadcasts to its shape.
bool can_be_added(const Outline& addend, const Outline& a, const Outline& b) {
  const auto fits = [&](std::int64_t from_end, std::int64_t size) {
    if (addend.rank < from_end) return true;
    const std::int64_t own = addend.sizes[addend.rank - from_end];
    return own == size || own == 1;
  };
  return addend.type == a.type && addend.rank >= 0 && addend.rank <= 2 && fits(1, b.sizes[1]) &&
         fits(2, a.sizes[0]);
}

bool can_hold(const Outline& out, const Outline& a, const Outline& b) {
  const std::int64_t last = a.rank - 1;
  return out.type == a.type && out.rank == a.rank &&
         std::equal(a.sizes, a.sizes + last, out.sizes) && out.sizes[last] == b.sizes[last];
}

// A tensor of no elements is one that PyTorch resizes.
TensorHandle empty_result(const Outline& a, const Outline& b, std::int32_t rank) {
  const Functions& torch = Functions::get();
  std::array<std::int64_t, 3> sizes = {};
  if (fit_together(a, b, rank)) sizes = {a.sizes[0], a.sizes[rank - 2], b.sizes[rank - 1]};
  const std::int64_t row = std::max<std::int64_t>(sizes[2], 1);
  std::array<std::int64_t, 3> strides = {0, row, 1};
  __builtin_mul_overflow(std::max<std::int64_t>(sizes[1], 1), row, strides.data());
  void* result = nullptr;
  const auto make = [&] {
    return torch.empty_strided(rank, &sizes.at(3 - rank), &strides.at(3 - rank), a.type, torch.cpu,
                               0, &result) == 0;
  };
  if (!make()) {  // PyTorch then tries for itself, and says what is wrong.
    sizes = strides = {};
    if (!make()) throw std::bad_alloc();
  }
  return TensorHandle(result);
}

// Copies a plain bias to each row of a small new result, and is false for anything else. PyTorch's
// general copy would take as long as the product, so this wins back some of the cost of coming
// here.
bool fill_with_bias(const TensorHandle& result, const TensorHandle& addend) {
  constexpr std::int64_t kMostElements = 1 << 15;  // From here on PyTorch's copy uses its threads.
  const Functions& torch = Functions::get();
  const Outline rows(result), bias(addend);
  std::int64_t* strides = nullptr;
  const void* from = nullptr;
  void* to = nullptr;
  if (bias.rank != 1 || bias.sizes[0] != rows.sizes[1] ||
      rows.sizes[0] * rows.sizes[1] >= kMostElements ||
      torch.strides_of(addend.get(), &strides) != 0 || strides[0] != 1 ||
      torch.data_of(addend.get(), &from) != 0 || from == nullptr ||
      torch.mutable_data_of(result.get(), &to) != 0 || to == nullptr) {
    return false;
  }
  const std::size_t bytes = bias.sizes[0] * bias.without_data().dtype.bits / 8;
  for (std::int64_t row = 0; row < rows.sizes[0]; ++row) {
    std::memcpy(static_cast<char*>(to) + row * bytes, from, bytes);
  }
  return true;
}

}  // namespace

void ReleaseHandle::operator()(void* handle) const { Functions::get().release(handle); }

TensorHandle handle_of(nb::handle tensor) {
  void* handle = nullptr;
  return TensorHandle(Functions::get().from_python(tensor.ptr(), &handle) == 0 ? handle : nullptr);
}

nb::object object_of(const TensorHandle& tensor) {
  void* object = nullptr;
  if (Functions::get().to_python(tensor.get(), nullptr, &object) != 0) return {};
  return nb::steal(static_cast<PyObject*>(object));
}

bool PytorchsProduct::exists() { return Functions::get().are_all_there; }

PytorchsProduct::PytorchsProduct(std::string_view name, const Thresholds& thresholds)
    : rank_(name == "bmm" ? 3 : 2), thresholds_(thresholds) {}

PytorchsProduct::Verdict PytorchsProduct::judge(const Operands& operands) const {
  const Outline a(operands.a), b(operands.b);
  if (!fit_together(a, b, rank_)) return Verdict::odd;
  const sylvite_tensor left = a.without_data();
  if (left.dtype.code == SYLVITE_INT || (operands.out && !can_hold(Outline(operands.out), a, b)) ||
      (operands.addend && !can_be_added(Outline(operands.addend), a, b))) {
    return Verdict::odd;
  }
  const Besides besides = operands.addend ? Besides::adds : Besides::nothing;
  if (pays(thresholds_, left, b.without_data(), besides)) return Verdict::large;
  constexpr double kBrief = 1 << 19;  // Multiplications, or results if the sum is short.
  const double rows = static_cast<double>(a.sizes[0]),
               columns = static_cast<double>(b.sizes[rank_ - 1]);
  return std::max(elements_of(left), rows) * columns < kBrief ? Verdict::brief : Verdict::small;
}

void PytorchsProduct::multiply(Operands& operands) const {
  const Functions& torch = Functions::get();
  auto& [addend, a, b, out] = operands;
  if (!out) out = empty_result(Outline(a), Outline(b), rank_);
  (rank_ == 2 ? torch.mm : torch.bmm)(out.get(), a.get(), b.get());
}

bool PytorchsProduct::multiply_and_add(Operands& operands) {
  auto& [addend, a, b, out] = operands;
  void* start = addend.get();
  if (!out) {
    out = empty_result(Outline(a), Outline(b), 2);
    if (fill_with_bias(out, addend)) start = out.get();
  }
  return Functions::get().addmm(out.get(), start, a.get(), b.get(), 1, 1) == 0;
}

}  // namespace sylvite::python
