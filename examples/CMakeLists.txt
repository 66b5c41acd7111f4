# The demo is the first thing that a newcomer builds, so it does not wait for the whole library.
add_executable(sylvite_demo demo.cpp)
target_link_libraries(sylvite_demo PRIVATE sylvite_f32)

add_executable(sylvite_dlrm dlrm.cpp)
target_link_libraries(sylvite_dlrm PRIVATE sylvite::sylvite)
if(SYLVITE_BUILD_TESTS)
  enable_testing()
  add_test(NAME example.demo COMMAND sylvite_demo)
  add_test(NAME example.dlrm COMMAND sylvite_dlrm)
endif()

# Sylvite needs no toolkit, but this program allocates device memory and creates a stream.
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA toolkit: leaving out the CUDA example")
  return()
endif()
add_executable(sylvite_cuda_example cuda.cpp)
target_link_libraries(sylvite_cuda_example PRIVATE sylvite::sylvite CUDA::cudart)

if(SYLVITE_BUILD_TESTS)
  add_test(NAME example.cuda COMMAND sylvite_cuda_example)
  set_tests_properties(example.cuda PROPERTIES LABELS cuda SKIP_REGULAR_EXPRESSION "No CUDA device")
endif()
