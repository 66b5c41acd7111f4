// One of PyTorch's kernels, taken over. It is not in Python, so that a call which goes back costs
// little, and the compiler finds no frame to trace.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "python/core/aten/pytorchs_product.h"

namespace sylvite::python {

struct Takeover {
  // As PyTorch calls a kernel that is in Python. `named` may be null.
  nb::object operator()(nb::handle arguments, nb::handle named);

  // `attempt` returns None for a call that is to go back to `pytorchs`. So does a false `gate`,
  // unless it is None.
  nb::object gate, attempt, pytorchs;
  // The dispatcher's keys, which `pytorchs` takes first. None if each call brings its own.
  nb::object keys;
  // A call goes back to `decomposition` instead if an argument has one of these types.
  nb::tuple traced_types;
  nb::object decomposition;
  // A shorter way back, for the products that have one.
  std::optional<PytorchsProduct> product;
  std::atomic<std::int64_t> taken = 0, returned = 0;
};

}  // namespace sylvite::python
