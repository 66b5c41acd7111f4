target_sources(
  sylvite_runtime
  PRIVATE matmul.cpp
          matmul_backward.cpp
          matmul_blas.cpp
          matmul_blocks.cpp
          matmul_costs.cpp
          matmul_cpu.cpp
          matmul_cuda.cpp
          matmul_method.cpp
          matmul_plan.cpp
          matmul_run.cpp
          matmul_tasks.cpp
          matmul_terms_cuda.cpp
          panels.cpp
          partial_sums.cpp)
