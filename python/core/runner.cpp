#include "python/core/runner.h"

#include <nanobind/stl/string.h>

#include <cstdint>
#include <string>

namespace sylvite::python {

using namespace nb::literals;

namespace {

enum class Isa : std::int32_t {
  best = SYLVITE_ISA_BEST,
  baseline = SYLVITE_ISA_BASELINE,
  avx2 = SYLVITE_ISA_AVX2,
  avx512 = SYLVITE_ISA_AVX512,
  avx512_dot = SYLVITE_ISA_AVX512_DOT
};

class OwnThreads : public Runner {
 public:
  OwnThreads(std::int32_t threads, Isa isa)
      : shared_({.threads = threads, .isa = static_cast<std::int32_t>(isa)}) {}

  void run(sylvite_device /*device*/, Work work) override {
    const nb::gil_scoped_release released;
    const std::scoped_lock turn(shared_.turn);
    work(shared_.context);
  }

  std::string last_kernel() {
    const nb::gil_scoped_release released;
    const std::scoped_lock turn(shared_.turn);
    return shared_.context.last_kernel();
  }

 private:
  SharedContext shared_;
};

}  // namespace

SharedContext& CudaContexts::get(const sylvite_context_options& options) {
  SharedContext*& shared = contexts_[options.device.id];
  if (shared == nullptr) shared = new SharedContext(options);
  return *shared;
}

void run(Runner* runner, sylvite_device device, Work work) {
  if (runner != nullptr) return runner->run(device, work);
  if (device.type != SYLVITE_DEVICE_CUDA) {
    const nb::gil_scoped_release released;
    return work(nullptr);
  }
  static CudaContexts contexts;
  SharedContext& shared = contexts.get({.device = device});
  const nb::gil_scoped_release released;
  const std::scoped_lock turn(shared.turn);
  work(shared.context);
  shared.context.synchronize();
}

void define_runners(nb::module_& module) {
  nb::enum_<Isa>(module, "Isa")
      .value("best", Isa::best)
      .value("baseline", Isa::baseline)
      .value("avx2", Isa::avx2)
      .value("avx512", Isa::avx512)
      .value("avx512_dot", Isa::avx512_dot);
  nb::class_<Runner>(module, "Runner");  // NOLINT(bugprone-unused-raii)
  nb::class_<OwnThreads, Runner>(module, "Context")
      .def(nb::init<std::int32_t, Isa>(), nb::kw_only(), "threads"_a = 0, "isa"_a = Isa::best)
      .def_prop_ro("last_kernel", &OwnThreads::last_kernel);
}

}  // namespace sylvite::python
