#pragma once

#include <memory>

#include "runtime/blas/blas.h"

namespace sylvite::runtime::cuda {

// The library, which is hundreds of megabytes, is loaded at the first product. Null means the
// installed one. The device's context must be current for every use, and at destruction.
std::unique_ptr<Blas> make_cublas(const char* library);

}  // namespace sylvite::runtime::cuda
