target_sources(
  sylvite_runtime
  PRIVATE halide_hooks.cpp
          processors.cpp
          scratch.cpp
          scratch_demand.cpp
          thread_pool.cpp
          worker.cpp)
