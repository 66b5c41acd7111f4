include(GoogleTestDependency)
include(GoogleTest)

# These objects see only the public headers, so they compile once for both archives below. Every
# test program links the first: the harness, references, testers and descriptors.
add_library(sylvite_test_support OBJECT)
target_include_directories(sylvite_test_support PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(sylvite_test_support PUBLIC GTest::gtest ${CMAKE_DL_LIBS})
sylvite_precompile(sylvite_test_support <gtest/gtest.h>)

add_library(sylvite_test_cases OBJECT)
target_link_libraries(sylvite_test_cases PUBLIC sylvite_test_support)
sylvite_precompile(sylvite_test_cases <gtest/gtest.h>)
target_compile_definitions(
  sylvite_test_cases
  PRIVATE SYLVITE_PROJECT_VERSION="${PROJECT_VERSION}"
          SYLVITE_EXPORTED_SYMBOLS="${CMAKE_CURRENT_SOURCE_DIR}/api/exported_symbols.txt")

# The loops over elements are all in the support, so optimising the cases would only slow the build.
target_compile_options(sylvite_test_cases PRIVATE -O0)
target_compile_options(sylvite_test_support PRIVATE $<$<CONFIG:Release>:-O2>)
if(SYLVITE_SANITIZER) # The references would take most of a fuzzer's time, and all its attention.
  target_compile_options(sylvite_test_support PRIVATE -fno-sanitize=all -O1)
endif()

# Each room adds its files to those two.
foreach(room harness every_operator bag scan recurrence product linear rows context cpp_header extremes)
  add_subdirectory(${room})
endforeach()

find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND)
  target_sources(sylvite_test_support PRIVATE cuda/device.cpp cuda/driver.cpp cuda/fixture.cpp
                                              cuda/graph.cpp)
  target_include_directories(sylvite_test_support SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  add_subdirectory(cuda)
else()
  target_sources(sylvite_test_support PRIVATE harness/no_device.cpp)
  message(STATUS "Leaving out the CUDA tests and the check for register spills: they need the CUDA "
                 "toolkit, 12 or newer.")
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
add_subdirectory(coverage)
add_subdirectory(host)
if(SYLVITE_ON_ARM) # The rooms after this test the build, and the tools that run Halide.
  add_subdirectory(arm)
  return()
endif()
add_subdirectory(consumers)
add_subdirectory(engines)
add_subdirectory(fuzz)
add_subdirectory(internal)
add_subdirectory(tuning)
