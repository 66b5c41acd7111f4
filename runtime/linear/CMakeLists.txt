target_sources(
  sylvite_runtime
  PRIVATE linear.cpp
          linear_cpu.cpp
          linear_cuda.cpp
          linear_packed.cpp
          pack_linear.cpp
          packed_weight.cpp
          row_codes.cpp)
