#include "python/core/torch_runner.h"

#include <memory>

#include "python/core/torch_library.h"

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
  try {
    nb::module_::import_("torch.cuda")
        .attr("caching_allocator_delete")(reinterpret_cast<std::uintptr_t>(memory));
  } catch (nb::python_error& error) {
    error.discard_as_unraisable("freeing Sylvite's scratch");
  }
}

}  // namespace

TorchRunner::TorchRunner()
    : out_of_memory_(nb::module_::import_("sylvite._torch_errors").attr("TorchOutOfMemoryError")),
      exchange_(Exchange::of(nb::module_::import_("torch").attr("Tensor"))) {
  bind_from_torch(get_num_threads_, "torch_get_num_threads");
  bind_from_torch(parallel_for_, "torch_parallel_for");
  if (exchange_ == nullptr || get_num_threads_ == nullptr || parallel_for_ == nullptr) {
    throw nb::import_error("Sylvite needs PyTorch 2.11 or newer");
  }
}

// Each calling thread has its own, as it has its own team of OpenMP threads.
SharedContext& TorchRunner::cpu_context() {
  thread_local struct {
    std::uint32_t threads = 0;
    std::shared_ptr<SharedContext> context;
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
  current.context = SharedContext::make(
      sylvite_context_options{.threads = static_cast<std::int32_t>(threads),
                              .parallel_for = parallel_for,
                              .parallel_for_state = reinterpret_cast<void*>(parallel_for_)});
  current.threads = threads;
  return *current.context;
}

template <class Action>
void TorchRunner::raising_as_pytorch_does(const Action& action) const try {
  action();
} catch (const Error& error) {
  if (error.status() != SYLVITE_OUT_OF_MEMORY) throw;
  PyErr_SetString(out_of_memory_.ptr(), error.what());
  throw nb::python_error();
}

void TorchRunner::run(sylvite_device device, Work work) {
  raising_as_pytorch_does(
      [&] { is_cuda(device) ? run_on_cuda(device, work) : run_in_turn(cpu_context(), work); });
}

// Only a release could want this thread's context meanwhile, and that too holds the GIL.
void TorchRunner::run_holding_gil(Work work) {
  SharedContext& own = cpu_context();
  const SharedContext::InCall in_call(own);
  raising_as_pytorch_does([&] { work(own.get()); });
}

void TorchRunner::run_on_cuda(sylvite_device device, Work work) {
  void* stream = nullptr;
  if (exchange_->current_stream(SYLVITE_DEVICE_CUDA, device.id, &stream) != 0) {
    throw nb::python_error();
  }
  SharedContext& shared =
      cuda_contexts_.get({.allocate = allocate_on_cuda,
                          .deallocate = free_on_cuda,
                          .allocator_state = reinterpret_cast<void*>(std::intptr_t{device.id}),
                          .device = device});
  run_in_turn(shared, [&](sylvite_context* context) {
    detail::check(sylvite_context_set_stream(context, stream));
    work(context);
    return SYLVITE_OK;
  });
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
