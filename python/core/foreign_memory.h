// The one place that decides whether a foreign array really has memory. Every way in from Python
// describes its arrays through here, and one that has none comes out with null data, which the C
// API refuses.
//
// An address alone proves nothing. PyTorch adds a view's offset to a null base for zero, fake and
// wrapper tensors, and keeps a tensor's sizes after its storage has been freed or shrunk.
#pragma once

#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>

#include "python/core/exchange.h"

namespace sylvite::python {

enum class Memory : std::uint8_t {
  present,   // Also for an array of no elements.
  absent,    // It never had any.
  freed,     // Its storage is now too small for it.
  withheld,  // Its owner will not describe it, so `tensor` is not set.
};

// Through its framework's exchange functions. The result points into the object.
Memory describe_foreign(nb::handle object, const Exchange& exchange, sylvite_tensor& tensor);

// The second half of that, for a tensor that has been described.
Memory memory_of(nb::handle object, sylvite_tensor& t);

// Through the buffer protocol or `__dlpack__`. The result points into `exported`.
Memory export_foreign(nb::handle object, bool writable, nb::ndarray<nb::ro>& exported,
                      sylvite_tensor& tensor);

// As the C API asks: to the element, or to a complex number's real part.
bool is_aligned(const sylvite_tensor& tensor);

}  // namespace sylvite::python
