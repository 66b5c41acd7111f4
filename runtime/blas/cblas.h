// A CPU context that names a BLAS library loads it here, when the context is made.
#pragma once

#include <memory>

#include "runtime/blas/blas.h"

namespace sylvite::runtime {

// Loads OpenBLAS, MKL, BLIS or any other CBLAS with 32-bit integers.
std::unique_ptr<Blas> load_cblas(const char* library);

}  // namespace sylvite::runtime
