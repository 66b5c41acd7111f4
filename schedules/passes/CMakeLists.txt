target_sources(
  sylvite_generator_support
  PRIVATE accesses.cpp
          branches.cpp
          cuda/cheap_indices.cpp
          cuda/hoisting.cpp
          cuda/shared_launch.cpp
          cuda/wide_access.cpp
          facts.cpp
          fission.cpp
          intrinsics.cpp
          pass.cpp
          prefetch.cpp
          streams.cpp
          transpose.cpp
          unmasking.cpp)
