target_sources(
  sylvite_runtime
  PRIVATE logcumsumexp.cpp
          logcumsumexp_backward.cpp
          scan_cpu.cpp
          scan_cuda.cpp
          scan_kernels.cpp
          scan_plan.cpp)
