#include "python/core/runner.h"

#include <nanobind/stl/string.h>

#include <pthread.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "python/core/exchange.h"
#include "python/core/gil.h"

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

// How many forks lie between the process that first asked and this one.
int fork_depth() {
  static int depth = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

class OwnThreads : public Runner {
 public:
  OwnThreads(std::int32_t threads, Isa isa)
      : options_({.threads = threads, .isa = static_cast<std::int32_t>(isa)}),
        shared_(SharedContext::make(options_)) {}

  void run(sylvite_device /*device*/, Work work) override { run_in_turn(in_this_process(), work); }

  std::string last_kernel() {
    SharedContext& shared = in_this_process();
    const WithoutGil released;
    const std::scoped_lock turn(shared.turn);
    return sylvite_context_last_kernel(shared.get());
  }

 private:
  // Needs the GIL. A fork may have caught another thread in a call, which would never end here.
  SharedContext& in_this_process() {
    if (fork_depth_ != fork_depth()) {
      SharedContext::abandon(std::exchange(shared_, SharedContext::make(options_)));
      fork_depth_ = fork_depth();
    }
    return *shared_;
  }

  sylvite_context_options options_;
  std::shared_ptr<SharedContext> shared_;
  int fork_depth_ = fork_depth();
};

// Another runner's calls, each of which ends by waiting for its stream.
class Waiting : public Runner {
 public:
  explicit Waiting(Runner& inner) : inner_(inner) {}

  void run(sylvite_device device, Work work) override {
    inner_.run(device, [&](sylvite_context* context) {
      work(context);
      return sylvite_context_synchronize(context);
    });
  }

 private:
  Runner& inner_;
};

// Empty for the installed one. It needs the GIL.
std::string& cublas_library() {
  static std::string& library = *new std::string;
  return library;
}

}  // namespace

SharedContext& CudaContexts::get(sylvite_context_options options) {
  const std::string& library = cublas_library();
  if (!library.empty()) options.blas_library = library.c_str();
  std::shared_ptr<SharedContext>& shared = contexts_[{options.device.id, library}];
  if (!shared) shared = SharedContext::make(options);
  return *shared;
}

void run_in_turn(SharedContext& shared, Work work) {
  const SharedContext::InCall in_call(shared);
  const WithoutGil released;
  const std::scoped_lock turn(shared.turn);
  work(shared.get());
}

void run(Runner* runner, sylvite_device device, Work work) {
  if (runner != nullptr) return runner->run(device, work);
  if (!is_cuda(device)) {
    static const auto null_context = SharedContext::make(std::nullopt);
    const SharedContext::InCall in_call(*null_context);
    const WithoutGil released;
    return work(nullptr);
  }
  static CudaContexts contexts;
  run_in_turn(contexts.get({.device = device}), [&](sylvite_context* context) {
    work(context);
    return sylvite_context_synchronize(context);
  });
}

void define_runners(nb::module_& module) {
  nb::enum_<Isa>(module, "Isa")
      .value("best", Isa::best)
      .value("baseline", Isa::baseline)
      .value("avx2", Isa::avx2)
      .value("avx512", Isa::avx512)
      .value("avx512_dot", Isa::avx512_dot);
  module.def("release_scratch", SharedContext::release_all);
  nb::class_<Runner>(module, "Runner");  // NOLINT(bugprone-unused-raii)
  module.def("set_cublas_library", [](const nb::bytes& library) {
    cublas_library().assign(library.c_str(), library.size());
  });
  nb::class_<Waiting, Runner>(module, "Waiting").def(nb::init<Runner&>(), nb::keep_alive<1, 2>());
  nb::class_<OwnThreads, Runner>(module, "Context")
      .def(nb::init<std::int32_t, Isa>(), nb::kw_only(), "threads"_a = 0, "isa"_a = Isa::best)
      .def_prop_ro("last_kernel", &OwnThreads::last_kernel);
}

}  // namespace sylvite::python
