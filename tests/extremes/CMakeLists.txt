# Calls that are rare but must work: huge ones, and those that reach the least used kernels.
target_sources(
  sylvite_test_cases
  PRIVATE huge_layers_test.cpp
          huge_test.cpp
          variants_test.cpp)
