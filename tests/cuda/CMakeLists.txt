# The tests that only CUDA has. They take the toolkit's headers, and link none of its libraries.
function(sylvite_add_cuda_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE sylvite_test_support sylvite::sylvite GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0)
  gtest_discover_tests(${name} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES LABELS cuda)
endfunction()

sylvite_add_cuda_test_program(
  sylvite_cuda_tests
  cpp_header_test.cpp
  cublas_test.cpp
  errors_test.cpp
  graph_test.cpp
  grid_test.cpp
  large_calls_test.cpp
  loading_test.cpp
  scratch_test.cpp
  stream_test.cpp)
sylvite_precompile(sylvite_cuda_tests <gtest/gtest.h>)

# Stand-ins for two versions of cuBLAS, each in a folder of its own.
foreach(version 12 13)
  add_library(sylvite_cublas_${version} SHARED unusable_cublas.c)
  target_compile_definitions(sylvite_cublas_${version} PRIVATE VERSION="${version}")
  set_target_properties(sylvite_cublas_${version} PROPERTIES OUTPUT_NAME cublas SOVERSION ${version}
                                                             LIBRARY_OUTPUT_DIRECTORY cublas_${version})
  add_dependencies(sylvite_cuda_tests sylvite_cublas_${version})
  set_property(SOURCE loading_test.cpp APPEND
               PROPERTY COMPILE_DEFINITIONS CUBLAS_${version}="$<TARGET_FILE:sylvite_cublas_${version}>")
endforeach()

# A program apart, because it alone sends the simulator's report to a file of its own.
sylvite_add_cuda_test_program(sylvite_cuda_traffic_tests cost_limits_test.cpp cost_sweep_test.cpp
                              cublas_pointers_test.cpp ptx.cpp report.cpp traffic_test.cpp)
target_precompile_headers(sylvite_cuda_traffic_tests REUSE_FROM sylvite_cuda_tests)
target_compile_definitions(sylvite_cuda_traffic_tests
                           PRIVATE SYLVITE_KERNEL_DIR="${SYLVITE_KERNEL_DIR}")

find_program(SYLVITE_PTXAS ptxas HINTS "${CUDAToolkit_BIN_DIR}")
if(NOT SYLVITE_PTXAS)
  message(STATUS "Leaving out the check for register spills: it needs ptxas")
  return()
endif()
foreach(architecture sm_80 sm_90)
  add_test(NAME ptxas.${architecture}
           COMMAND "${CMAKE_COMMAND}" "-DPTXAS=${SYLVITE_PTXAS}" -DARCHITECTURE=${architecture}
                   "-DKERNELS=${SYLVITE_KERNEL_DIR}/cuda" -P
                   "${CMAKE_CURRENT_SOURCE_DIR}/assemble.cmake")
endforeach()
