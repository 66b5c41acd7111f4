# Contexts, and the life of their scratch.
target_sources(
  sylvite_test_cases
  PRIVATE context_test.cpp
          scratch_lifetime_test.cpp)
