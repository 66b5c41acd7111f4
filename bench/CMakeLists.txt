include(FetchContent)
set(BENCHMARK_ENABLE_TESTING OFF)
set(BENCHMARK_ENABLE_INSTALL OFF)
set(BENCHMARK_ENABLE_WERROR OFF)
FetchContent_Declare(
  benchmark
  GIT_REPOSITORY https://github.com/google/benchmark.git
  GIT_TAG v1.9.1
  GIT_SHALLOW ON
  SYSTEM EXCLUDE_FROM_ALL
  FIND_PACKAGE_ARGS 1.7)
FetchContent_MakeAvailable(benchmark)
find_package(Threads REQUIRED)

add_library(sylvite_ceilings STATIC ceilings.cpp trial/pages.cpp)
target_include_directories(sylvite_ceilings PUBLIC .)
target_compile_options(sylvite_ceilings PRIVATE -O2 -ffp-contract=fast)
target_link_libraries(sylvite_ceilings PRIVATE Threads::Threads)

# The list is compiled in, so that the program runs from anywhere.
file(READ workloads.txt workloads)
file(CONFIGURE OUTPUT workloads.inc CONTENT "R\"(@workloads@)\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS workloads.txt)

# Each definition enters itself in a list as the program starts, so all its objects must be linked.
file(GLOB definitions CONFIGURE_DEPENDS bag/*.cpp scan/*.cpp recurrence/*.cpp product/*.cpp rows/*.cpp)
add_library(sylvite_trials OBJECT trial/array.cpp trial/check.cpp trial/trial.cpp trial/workload.cpp
                                  ${definitions})
target_include_directories(sylvite_trials PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sylvite_trials PUBLIC sylvite::sylvite sylvite_ceilings)
sylvite_precompile(sylvite_trials <map> <random> <variant> <sylvite/sylvite.hpp>)

add_executable(sylvite_bench main.cpp)
target_link_libraries(sylvite_bench PRIVATE sylvite_trials benchmark::benchmark)

find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND)
  add_executable(sylvite_cuda_bench cuda/gpu.cpp cuda/main.cpp)
  target_link_libraries(sylvite_cuda_bench PRIVATE sylvite_trials benchmark::benchmark CUDA::cudart)
else()
  message(STATUS "No CUDA toolkit: leaving out the CUDA benchmarks")
endif()

if(NOT SYLVITE_PREBUILT_KERNELS)
  add_subdirectory(tuning)
endif()

# What compare.py and compare_cuda.py load. It has a C++ library of its own, so PyTorch's may be of
# any version. That must come after the archives that need it, and before the shared one that they name.
add_library(sylvite_shared MODULE library.cpp)
target_link_libraries(sylvite_shared PRIVATE sylvite_trials sylvite sylvite_ceilings -l:libstdc++.a)
target_link_options(sylvite_shared PRIVATE "LINKER:-Bsymbolic,--as-needed,--exclude-libs,libstdc++.a")
if(CUDAToolkit_FOUND)
  target_sources(sylvite_shared PRIVATE cuda/gpu.cpp)
  target_compile_definitions(sylvite_shared PRIVATE SYLVITE_BENCH_HAS_CUDA)
  target_link_libraries(sylvite_shared PRIVATE CUDA::cudart)
  # Where the bundle has the CUDA runtime. Its steps with PyTorch get no LD_LIBRARY_PATH.
  set_target_properties(sylvite_shared PROPERTIES BUILD_RPATH $ORIGIN/../lib)
endif()

# What programs.py loads and runs.
add_executable(sylvite_requests serving/requests.cpp)
target_link_libraries(sylvite_requests PRIVATE sylvite::sylvite)
if(SYLVITE_BUILD_EXAMPLES)
  add_library(sylvite_programs MODULE serving/programs.cpp)
  target_link_libraries(sylvite_programs PRIVATE sylvite_example_models)
endif()
