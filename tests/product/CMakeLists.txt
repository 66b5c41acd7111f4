# matmul and its backward.
target_sources(
  sylvite_test_support
  PRIVATE matmul_descriptor.cpp
          matmul_reference.cpp
          matmul_tester.cpp
          random_products.cpp)

target_sources(
  sylvite_test_cases
  PRIVATE blas_test.cpp
          matmul_backward_test.cpp
          matmul_int8_test.cpp
          matmul_test.cpp
          memory_test.cpp
          shapes_test.cpp
          thin_and_tiny_test.cpp)
