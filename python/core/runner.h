// Where a call from Python gets its context. It runs without the GIL.
#pragma once

#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <sylvite/sylvite.hpp>

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "python/core/shared_context.h"

namespace sylvite::python {

namespace nb = nanobind;

// Refers to a callable that takes a context and returns a status.
class Work {
 public:
  template <class Call>
  Work(const Call& call)
      : call_(&call), invoke_([](const void* erased, sylvite_context* context) {
          return (*static_cast<const Call*>(erased))(context);
        }) {}

  void operator()(sylvite_context* context) const { detail::check(invoke_(call_, context)); }

 private:
  const void* call_;
  sylvite_status (*invoke_)(const void*, sylvite_context*);
};

// Lets go of the GIL, and waits for its turn at the context.
void run_in_turn(SharedContext& shared, Work work);

class Runner {
 public:
  virtual ~Runner() = default;
  virtual void run(sylvite_device device, Work work) = 0;
};

// A null runner means the library's shared threads on the CPU. On CUDA it means the legacy default
// stream, which `__dlpack__` orders after the array's producer, and a wait for the result.
void run(Runner* runner, sylvite_device device, Work work);

// Made on first need, under the GIL. They are never destroyed, since a captured graph may still use
// their scratch, and the driver may be gone before they are.
class CudaContexts {
 public:
  // Each cuBLAS that the program has named has its own.
  SharedContext& get(sylvite_context_options options);

 private:
  using ByDevice = std::map<std::pair<std::int32_t, std::string>, std::shared_ptr<SharedContext>>;
  ByDevice& contexts_ = *new ByDevice;
};

void define_runners(nb::module_& module);

}  // namespace sylvite::python
