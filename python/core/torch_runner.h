// Runs calls on PyTorch's threads, streams and allocator. The module is not linked with PyTorch: it
// uses the stable C functions of the one that is loaded, so one build serves every version.
#pragma once

#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>

#include <cstdint>

#include "python/core/exchange.h"
#include "python/core/runner.h"

namespace sylvite::python {

class TorchRunner : public Runner {
 public:
  TorchRunner();

  void run(sylvite_device device, Work work) override;
  // For a brief call on the CPU.
  void run_holding_gil(Work work) { work(cpu_context()); }
  // Raises what the device's kernels have found wrong.
  void synchronize(std::int32_t gpu);

  [[nodiscard]] const Exchange& exchange() const { return *exchange_; }
  // Null if this version of PyTorch lacks it.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(find_symbol(name));
  }
  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = find<Function>(name);
  }

 private:
  using Range = void(std::int64_t begin, std::int64_t end, void* state);

  [[nodiscard]] void* find_symbol(const char* name) const;
  sylvite_context* cpu_context();

  void* library_;
  const Exchange* exchange_;
  int (*get_num_threads_)(std::uint32_t* threads);
  int (*parallel_for_)(std::int64_t begin, std::int64_t end, std::int64_t grain, Range*, void*);
  CudaContexts cuda_contexts_;
};

void define_torch_runner(nb::module_& module);

}  // namespace sylvite::python
