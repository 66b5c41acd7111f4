target_sources(
  sylvite_generator_support
  PRIVATE accesses.cpp
          branches.cpp
          cheap_indices.cpp
          facts.cpp
          fission.cpp
          hoisting.cpp
          intrinsics.cpp
          pass.cpp
          prefetch.cpp
          streams.cpp
          transpose.cpp
          wide_access.cpp)
