target_sources(
  sylvite_runtime
  PRIVATE linear_recurrence.cpp
          linear_recurrence_backward.cpp
          quick_recurrence.cpp
          selective_arrays.cpp
          selective_backward.cpp
          selective_cpu.cpp
          selective_cuda.cpp
          selective_forward.cpp
          selective_inputs.cpp
          selective_scan.cpp
          sum_products.cpp)
