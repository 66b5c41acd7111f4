include(GoogleTestDependency)
include(GoogleTest)

# These objects see only the public headers, so they compile once for both archives below.
add_library(
  sylvite_test_support OBJECT
  support/backend.cpp
  support/bag_contents.cpp
  support/call.cpp
  support/device_copies.cpp
  support/dtype.cpp
  support/embedding_bag_backward_reference.cpp
  support/embedding_bag_backward_tester.cpp
  support/embedding_bag_reference.cpp
  support/embedding_bag_tables_tester.cpp
  support/embedding_bag_tester.cpp
  support/embedding_renorm_reference.cpp
  support/embedding_renorm_tester.cpp
  support/environment.cpp
  support/expected.cpp
  support/fixture.cpp
  support/host_allocator.cpp
  support/layout.cpp
  support/logcumsumexp_fixture.cpp
  support/logcumsumexp_reference.cpp
  support/logcumsumexp_tester.cpp
  support/matmul_reference.cpp
  support/matmul_tester.cpp
  support/mischief.cpp
  support/operator_tester.cpp
  support/outcome.cpp
  support/quantised_table.cpp
  support/quantised_table_tester.cpp
  support/random.cpp
  support/random_calls.cpp
  support/sample_calls.cpp
  support/storage.cpp
  support/tensor.cpp
  support/valid_calls.cpp
  support/wild_calls.cpp)
target_include_directories(sylvite_test_support PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(sylvite_test_support PUBLIC GTest::gtest ${CMAKE_DL_LIBS})
sylvite_precompile(sylvite_test_support <gtest/gtest.h>)

find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND)
  target_sources(sylvite_test_support PRIVATE cuda/device.cpp cuda/driver.cpp)
  target_include_directories(sylvite_test_support SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  add_subdirectory(cuda)
else()
  target_sources(sylvite_test_support PRIVATE support/no_device.cpp)
  message(STATUS "Leaving out the CUDA tests and the check for register spills: they need the CUDA "
                 "toolkit, 12 or newer. The library still has its CUDA kernels.")
endif()

add_library(
  sylvite_test_cases OBJECT
  alignment_test.cpp
  blas_test.cpp
  changing_indices_test.cpp
  context_test.cpp
  cpp_header_test.cpp
  embedding_bag_backward_errors_test.cpp
  embedding_bag_backward_test.cpp
  embedding_bag_errors_test.cpp
  embedding_bag_quantised_test.cpp
  embedding_bag_tables_test.cpp
  embedding_bag_test.cpp
  embedding_bag_window_test.cpp
  embedding_renorm_test.cpp
  growth_test.cpp
  huge_test.cpp
  limits_test.cpp
  logcumsumexp_backward_test.cpp
  logcumsumexp_complex_test.cpp
  logcumsumexp_runs_test.cpp
  logcumsumexp_test.cpp
  matmul_backward_test.cpp
  matmul_int8_test.cpp
  matmul_test.cpp
  overlap_test.cpp
  property_test.cpp
  quantised_table_test.cpp
  scratch_lifetime_test.cpp
  scratch_test.cpp
  struct_size_test.cpp
  symbolic_shape_test.cpp
  tensor_view_test.cpp
  threads_test.cpp
  variants_test.cpp)
target_link_libraries(sylvite_test_cases PUBLIC sylvite_test_support)
sylvite_precompile(sylvite_test_cases <gtest/gtest.h>)
target_compile_definitions(sylvite_test_cases PRIVATE SYLVITE_PROJECT_VERSION="${PROJECT_VERSION}")

# The loops over elements are all in support/, so optimising the cases would only slow the build.
target_compile_options(sylvite_test_cases PRIVATE -O0)
target_compile_options(sylvite_test_support PRIVATE $<$<CONFIG:Release>:-O2>)
if(SYLVITE_SANITIZER) # The references would take most of a fuzzer's time, and all its attention.
  target_compile_options(sylvite_test_support PRIVATE -fno-sanitize=all -O1)
endif()

function(sylvite_add_test_program name archive)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE sylvite_test_cases sylvite_test_support ${archive}
                                        GTest::gtest_main)
endfunction()

function(sylvite_register_tests program filter)
  gtest_discover_tests(${program} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST TEST_FILTER "${filter}"
                       ${ARGN})
endfunction()

# CTest takes labels as patterns, so both `-L huge` and `-L cuda` select huge_cuda.
set(on_device "*/cuda:*/cublas")
sylvite_add_test_program(sylvite_tests sylvite::sylvite)
sylvite_register_tests(sylvite_tests "-Huge*:${on_device}")
sylvite_register_tests(sylvite_tests "${on_device}-Huge*" PROPERTIES LABELS cuda)
sylvite_register_tests(sylvite_tests "Huge*-${on_device}" PROPERTIES LABELS huge)
sylvite_register_tests(sylvite_tests "Huge*/cuda:Huge*/cublas" PROPERTIES LABELS huge_cuda)

# Without AVX-512 its kernels are skipped above. Their tile sizes can still run, compiled for AVX2.
if(SYLVITE_TEST_AVX512_TILES)
  set(prefix TEST_PREFIX avx512_tiles_on_avx2.)
  sylvite_add_test_program(sylvite_avx512_tiles_tests sylvite_avx512_tiles)
  sylvite_register_tests(sylvite_avx512_tiles_tests "*/avx512*-Huge*" ${prefix})
  sylvite_register_tests(sylvite_avx512_tiles_tests "Huge*/avx512*" ${prefix}
                         PROPERTIES LABELS huge)
endif()

add_subdirectory(api)
add_subdirectory(consumers)
add_subdirectory(coverage)
add_subdirectory(engines)
add_subdirectory(fuzz)
add_subdirectory(host)
add_subdirectory(internal)
add_subdirectory(tuning)
