// Runs calls on PyTorch's threads, streams and allocator.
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
  void run_holding_gil(Work work);
  // Raises what the device's kernels have found wrong.
  void synchronize(std::int32_t gpu);

  [[nodiscard]] const Exchange& exchange() const { return *exchange_; }

 private:
  using Range = void(std::int64_t begin, std::int64_t end, void* state);

  SharedContext& cpu_context();
  void run_on_cuda(sylvite_device device, Work work);
  template <class Action>
  void raising_as_pytorch_does(const Action& action) const;

  nb::object out_of_memory_;
  const Exchange* exchange_;
  int (*get_num_threads_)(std::uint32_t* threads);
  int (*parallel_for_)(std::int64_t begin, std::int64_t end, std::int64_t grain, Range*, void*);
  CudaContexts cuda_contexts_;
};

void define_torch_runner(nb::module_& module);

}  // namespace sylvite::python
