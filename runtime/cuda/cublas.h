// Where a large product on CUDA ends: the context's cuBLAS, behind the interface of
// runtime/blas/blas.h.
#pragma once

#include <memory>

#include "runtime/blas/blas.h"
#include "runtime/cuda/driver.h"

namespace sylvite::runtime::cuda {

// The library, which is hundreds of megabytes, is loaded at the first product. Null means the
// installed one. The device's context must be current for every use, and at destruction.
// Each product is queued on what `stream` then holds.
std::unique_ptr<Blas> make_cublas(const char* library, const Handle& stream);

}  // namespace sylvite::runtime::cuda
