target_sources(
  sylvite_runtime
  PRIVATE cublas.cpp
          driver.cpp
          fault_record.cpp
          gpu.cpp
          halide_hooks.cpp
          modules.cpp
          stream_memory.cpp)
