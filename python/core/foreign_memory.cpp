#include "python/core/foreign_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <span>

#include "python/core/torch_library.h"

namespace sylvite::python {

namespace {

// In bytes from a tensor's first element: its lowest byte, and the one after its highest.
struct Reach {
  double low, high;
};

Reach reach_of(const sylvite_tensor& t) {
  const double bytes = t.dtype.bits / 8.0;
  Reach reach{0, bytes};
  double dense_stride = 1;
  for (int d = t.ndim - 1; d >= 0; --d) {
    const auto size = static_cast<double>(t.shape[d]);
    const double stride = t.strides != nullptr ? static_cast<double>(t.strides[d]) : dense_stride;
    (stride < 0 ? reach.low : reach.high) += (size - 1) * stride * bytes;
    dense_stride *= size;
  }
  return reach;
}

std::uintptr_t address_of(const sylvite_tensor& t) {
  return reinterpret_cast<std::uintptr_t>(t.data) + t.byte_offset;
}

bool is_empty(const sylvite_tensor& t) {
  return std::ranges::count(std::span(t.shape, t.ndim), 0) > 0;
}

// What a PyTorch tensor is a view of.
struct Storage {
  std::int64_t bytes;
  std::int64_t offset;  // Of the tensor's first element, in elements.
};

class TorchStorages {
 public:
  // Null until the process has imported PyTorch.
  static const TorchStorages* get() {
    static const TorchStorages* found = nullptr;  // Kept to the end, since Python may go first.
    if (found != nullptr) return found;
    const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    if (torch.is_valid() && nb::hasattr(torch, "UntypedStorage")) found = new TorchStorages(torch);
    return found;
  }

  [[nodiscard]] bool is_tensor(nb::handle object) const {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(tensor_type_.ptr()));
  }

  [[nodiscard]] std::optional<Storage> of(nb::handle tensor) const {
    if (from_python_ == nullptr) return through_python(tensor);
    void* handle = nullptr;
    if (from_python_(tensor.ptr(), &handle) != 0) return std::nullopt;
    Storage storage{};
    const bool is_known = storage_bytes_(handle, &storage.bytes) == 0 &&
                          storage_offset_(handle, &storage.offset) == 0;
    release_(handle);
    return is_known ? std::optional(storage) : std::nullopt;
  }

 private:
  explicit TorchStorages(nb::handle torch)
      : tensor_type_(torch.attr("Tensor")),
        storage_of_(tensor_type_.attr("untyped_storage")),
        bytes_of_(torch.attr("UntypedStorage").attr("nbytes")),
        offset_of_(tensor_type_.attr("storage_offset")) {
    bind_from_torch(from_python_, "torch_tensor_from_pyobject");  // It came in PyTorch 2.14.
    bind_from_torch(storage_bytes_, "aoti_torch_get_storage_size");
    bind_from_torch(storage_offset_, "aoti_torch_get_storage_offset");
    bind_from_torch(release_, "aoti_torch_delete_tensor_object");
  }

  [[nodiscard]] std::optional<Storage> through_python(nb::handle tensor) const try {
    return Storage{nb::cast<std::int64_t>(bytes_of_(storage_of_(tensor))),
                   nb::cast<std::int64_t>(offset_of_(tensor))};
  } catch (const std::exception&) {
    return std::nullopt;
  }

  nb::object tensor_type_, storage_of_, bytes_of_, offset_of_;
  int (*from_python_)(void* object, void** tensor);
  int (*storage_bytes_)(void* tensor, std::int64_t* bytes);
  int (*storage_offset_)(void* tensor, std::int64_t* elements);
  int (*release_)(void* tensor);
};

Memory memory_in(const std::optional<Storage>& storage, const sylvite_tensor& t) {
  if (!storage) return Memory::absent;
  const std::int64_t before = storage->offset * (t.dtype.bits / 8);
  if (static_cast<double>(before) + reach_of(t).high > static_cast<double>(storage->bytes)) {
    return Memory::freed;
  }
  return address_of(t) == static_cast<std::uintptr_t>(before) ? Memory::absent : Memory::present;
}

// An unknown producer may be passing on such a tensor, so the system is asked whether the addresses
// are mapped. For a device's, the most that can be told is that they are not near null.
Memory memory_at_address(const sylvite_tensor& t) {
  const std::uintptr_t page_bytes = getpagesize();
  const Reach reach = reach_of(t);
  const double low = static_cast<double>(address_of(t)) + reach.low;
  if (low < page_bytes || reach.high - reach.low > 0x1p56) return Memory::absent;
  if (t.device.type > SYLVITE_DEVICE_CPU) return Memory::present;
  const auto first = static_cast<std::uintptr_t>(low);
  const auto bytes = static_cast<std::size_t>(reach.high - reach.low) + first % page_bytes;
  void* const page = reinterpret_cast<void*>(first - first % page_bytes);
  // With MS_ASYNC, Linux writes nothing, and only looks at the mappings.
  return msync(page, bytes, MS_ASYNC) != 0 && errno == ENOMEM ? Memory::absent : Memory::present;
}

template <class... Traits>
bool try_export(nb::handle object, nb::ndarray<nb::ro>& exported) {
  nb::ndarray<Traits...> array;
  if (!nb::try_cast(object, array, false)) return false;
  exported = nb::ndarray<nb::ro>(array);
  return true;
}

}  // namespace

Memory memory_of(nb::handle object, sylvite_tensor& t) {
  if (is_empty(t)) return Memory::present;
  const TorchStorages* const torch = TorchStorages::get();
  const Memory memory = torch != nullptr && torch->is_tensor(object)
                            ? memory_in(torch->of(object), t)
                            : memory_at_address(t);
  if (memory != Memory::present) t.data = nullptr;
  return memory;
}

Memory describe_foreign(nb::handle object, const Exchange& exchange, sylvite_tensor& tensor) {
  if (exchange.describe(object.ptr(), &tensor) == 0) return memory_of(object, tensor);
  PyErr_Clear();
  return Memory::withheld;
}

Memory export_foreign(nb::handle object, bool writable, nb::ndarray<nb::ro>& exported,
                      sylvite_tensor& tensor) {
  const auto take = writable ? try_export<> : try_export<nb::ro>;
  // A ctypes array has no strides, which nanobind would read all the same. A memoryview adds them.
  const nb::object buffer = nb::steal(PyMemoryView_FromObject(object.ptr()));
  if (!buffer.is_valid()) PyErr_Clear();
  const bool is_buffer = buffer.is_valid() && take(buffer, exported);
  const auto speaks_dlpack = [&] {
    return !buffer.is_valid() || nb::hasattr(object, "__dlpack__");
  };
  if (!is_buffer && !(speaks_dlpack() && take(object, exported))) return Memory::withheld;

  const nb::dlpack::dtype dtype = exported.dtype();
  tensor = {.data = exported.data_handle(),
            .device = {exported.device_type(), exported.device_id()},
            .ndim = static_cast<std::int32_t>(exported.ndim()),
            .dtype = {dtype.code, dtype.bits, dtype.lanes},
            .shape = exported.shape_ptr(),
            .strides = exported.stride_ptr(),
            .byte_offset = exported.byte_offset()};
  // Python does not let a buffer be freed or resized while it is lent.
  return is_buffer ? Memory::present : memory_of(object, tensor);
}

bool is_aligned(const sylvite_tensor& tensor) {
  const int bytes = tensor.dtype.bits / (tensor.dtype.code == SYLVITE_COMPLEX ? 16 : 8);
  return (address_of(tensor) & (std::max(bytes, 1) - 1)) == 0;
}

}  // namespace sylvite::python
