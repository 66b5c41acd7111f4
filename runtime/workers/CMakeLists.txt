target_sources(
  sylvite_runtime
  PRIVATE callers.cpp
          halide_hooks.cpp
          lent_core.cpp
          processors.cpp
          scratch.cpp
          scratch_demand.cpp
          thread_pool.cpp
          worker.cpp)
