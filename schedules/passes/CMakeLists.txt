target_sources(
  sylvite_generator_support
  PRIVATE cheap_indices.cpp
          fission.cpp
          lowering.cpp
          prefetch.cpp
          transpose.cpp
          wide_access.cpp)
