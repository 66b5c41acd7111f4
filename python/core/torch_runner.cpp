#include "python/core/torch_runner.h"

#include <dlfcn.h>

#include <optional>

#include "python/core/gil.h"

namespace sylvite::python {

namespace {

// `state` is the device's number. The block belongs to its current stream, which the call is on.
void* allocate_on_cuda(void* state, std::size_t bytes, std::size_t /*alignment*/) {
  const nb::gil_scoped_acquire acquired;
  try {
    const auto allocate = nb::module_::import_("torch.cuda").attr("caching_allocator_alloc");
    return PyLong_AsVoidPtr(allocate(bytes, reinterpret_cast<std::intptr_t>(state)).ptr());
  } catch (const nb::python_error&) {
    return nullptr;
  }
}

void free_on_cuda(void* /*state*/, void* memory) {
  const nb::gil_scoped_acquire acquired;
  nb::module_::import_("torch.cuda")
      .attr("caching_allocator_delete")(reinterpret_cast<std::uintptr_t>(memory));
}

}  // namespace

TorchRunner::TorchRunner()
    : library_(dlopen("libtorch_cpu.so", RTLD_NOW | RTLD_NOLOAD)),
      exchange_(Exchange::of(nb::module_::import_("torch").attr("Tensor"))) {
  bind(get_num_threads_, "torch_get_num_threads");
  bind(parallel_for_, "torch_parallel_for");
  if (exchange_ == nullptr || get_num_threads_ == nullptr || parallel_for_ == nullptr) {
    throw nb::import_error("Sylvite needs PyTorch 2.11 or newer");
  }
}

void* TorchRunner::find_symbol(const char* name) const { return dlsym(library_, name); }

// Each calling thread has its own, as it has its own team of OpenMP threads.
sylvite_context* TorchRunner::cpu_context() {
  thread_local struct {
    std::uint32_t threads = 0;
    std::optional<Context> context;
  } current;
  std::uint32_t threads = 1;
  get_num_threads_(&threads);
  if (threads == current.threads) return *current.context;

  const auto parallel_for = [](void* state, std::int32_t count, void (*task)(void*, std::int32_t),
                               void* work) {
    auto run_range = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) task(work, static_cast<std::int32_t>(i));
    };
    reinterpret_cast<decltype(parallel_for_)>(state)(
        0, count, 1,
        [](std::int64_t begin, std::int64_t end, void* erased) {
          (*static_cast<decltype(run_range)*>(erased))(begin, end);
        },
        &run_range);
  };
  current.context = Context({.threads = static_cast<std::int32_t>(threads),
                             .parallel_for = parallel_for,
                             .parallel_for_state = reinterpret_cast<void*>(parallel_for_)});
  current.threads = threads;
  return *current.context;
}

void TorchRunner::run(sylvite_device device, Work work) {
  if (device.type != SYLVITE_DEVICE_CUDA) {
    const WithoutGil released;
    return work(cpu_context());
  }
  void* stream = nullptr;
  if (exchange_->current_stream(device.type, device.id, &stream) != 0) throw nb::python_error();
  SharedContext& shared =
      cuda_contexts_.get({.allocate = allocate_on_cuda,
                          .deallocate = free_on_cuda,
                          .allocator_state = reinterpret_cast<void*>(std::intptr_t{device.id}),
                          .device = device});
  const WithoutGil released;
  const std::scoped_lock turn(shared.turn);
  shared.context.set_stream(stream);
  work(shared.context);
}

void TorchRunner::synchronize(std::int32_t gpu) {
  run({SYLVITE_DEVICE_CUDA, gpu},
      [](sylvite_context* context) { return sylvite_context_synchronize(context); });
}

void define_torch_runner(nb::module_& module) {
  nb::class_<TorchRunner, Runner>(module, "TorchRunner")
      .def(nb::init<>())
      .def("synchronize", &TorchRunner::synchronize);
}

}  // namespace sylvite::python
