# The demo is the first thing that a newcomer builds, so it does not wait for the whole library.
add_executable(sylvite_demo demo.cpp)
target_link_libraries(sylvite_demo PRIVATE sylvite_f32)

# The benchmarks time these two models too.
add_library(sylvite_example_models OBJECT dlrm/recommender.cpp minilm/encoder.cpp)
target_include_directories(sylvite_example_models PUBLIC .)
target_link_libraries(sylvite_example_models PUBLIC sylvite::sylvite)

add_executable(sylvite_dlrm dlrm/main.cpp)
target_link_libraries(sylvite_dlrm PRIVATE sylvite_example_models)

find_package(nlohmann_json 3.11 QUIET)
if(NOT nlohmann_json_FOUND AND (SYLVITE_BUILD_TESTS OR SYLVITE_BUILD_BENCH))
  message(STATUS "No nlohmann_json on this system: fetching it")
  include(FetchContent)
  FetchContent_Declare(
    nlohmann_json
    GIT_REPOSITORY https://github.com/nlohmann/json.git
    GIT_TAG v3.12.0
    GIT_SHALLOW ON
    EXCLUDE_FROM_ALL SYSTEM)
  FetchContent_MakeAvailable(nlohmann_json)
endif()
if(TARGET nlohmann_json::nlohmann_json)
  add_executable(sylvite_minilm minilm/main.cpp minilm/safetensors.cpp)
  target_link_libraries(sylvite_minilm PRIVATE sylvite_example_models nlohmann_json::nlohmann_json)
else()
  message(STATUS "No nlohmann_json: leaving out the MiniLM program")
endif()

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
