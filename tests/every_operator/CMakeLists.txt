# The suites that run on every operator. They know the operators only by their descriptors.
target_sources(
  sylvite_test_cases
  PRIVATE alignment_test.cpp
          changing_indices_test.cpp
          descriptor_test.cpp
          growth_test.cpp
          overlap_test.cpp
          property_test.cpp
          scratch_test.cpp
          shape_function_test.cpp
          struct_size_test.cpp
          tensor_view_test.cpp
          threads_test.cpp)
