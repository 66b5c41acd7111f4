// The one part of driver.cpp that differs between the CPU's tuning driver and CUDA's.
#ifndef SYLVITE_BENCH_TUNING_DRIVER_H_
#define SYLVITE_BENCH_TUNING_DRIVER_H_

#include <memory>

#include "trial/device.h"

namespace sylvite::bench {

// cpu.cpp and cuda.cpp each define it, for a driver of their own.
std::unique_ptr<Device> open_device(const sylvite_context_options& cpu_options);

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TUNING_DRIVER_H_
