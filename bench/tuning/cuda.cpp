#include "cuda/gpu.h"
#include "driver.h"

namespace sylvite::bench {

std::unique_ptr<Device> open_device(const sylvite_context_options& /*cpu_options*/) {
  return std::make_unique<Gpu>();
}

}  // namespace sylvite::bench
