include(GoogleTestDependency)
include(GoogleTest)

# These objects see only the public headers, so they compile once for both archives below.
add_library(
  sylvite_test_support OBJECT
  support/backend.cpp
  support/call.cpp
  support/dtype.cpp
  support/embedding_bag_reference.cpp
  support/embedding_bag_tester.cpp
  support/expected.cpp
  support/fixture.cpp
  support/layout.cpp
  support/logcumsumexp_reference.cpp
  support/logcumsumexp_tester.cpp
  support/matmul_reference.cpp
  support/matmul_tester.cpp
  support/operator_tester.cpp
  support/outcome.cpp
  support/random.cpp
  support/sample_calls.cpp
  support/storage.cpp
  support/tensor.cpp)
target_include_directories(sylvite_test_support PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(sylvite_test_support PUBLIC GTest::gtest)

add_library(
  sylvite_test_cases OBJECT
  context_test.cpp
  cpp_header_test.cpp
  embedding_bag_errors_test.cpp
  embedding_bag_test.cpp
  huge_test.cpp
  logcumsumexp_test.cpp
  matmul_test.cpp
  overlap_test.cpp
  property_test.cpp
  scratch_test.cpp
  struct_size_test.cpp
  symbolic_shape_test.cpp
  tensor_view_test.cpp
  threads_test.cpp)
target_link_libraries(sylvite_test_cases PUBLIC sylvite_test_support)
target_compile_definitions(sylvite_test_cases PRIVATE SYLVITE_PROJECT_VERSION="${PROJECT_VERSION}")

# The loops over elements are all in support/, so optimising the cases would only slow the build.
target_compile_options(sylvite_test_cases PRIVATE -O0)
target_compile_options(sylvite_test_support PRIVATE $<$<CONFIG:Release>:-O2>)

# Registers the tests of one backend, or all for "*". Suite Huge gets the label `huge`.
function(sylvite_add_test_program name archive backend)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE sylvite_test_cases sylvite_test_support ${archive}
                                        GTest::gtest_main)
  set(common NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST ${ARGN})
  gtest_discover_tests(${name} ${common} TEST_FILTER "*${backend}-Huge.*")
  gtest_discover_tests(${name} ${common} TEST_FILTER "Huge.*${backend}" PROPERTIES LABELS huge)
endfunction()

sylvite_add_test_program(sylvite_tests sylvite::sylvite "*")

# Without AVX-512 its kernels are skipped above. Their tile sizes can still run, compiled for AVX2.
if(SYLVITE_TEST_AVX512_TILES)
  sylvite_add_test_program(sylvite_avx512_tiles_tests sylvite_avx512_tiles "/avx512"
                           TEST_PREFIX avx512_tiles_on_avx2.)
endif()

add_subdirectory(consumers)
add_subdirectory(internal)
