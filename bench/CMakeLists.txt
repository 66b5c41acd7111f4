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

add_library(sylvite_ceilings STATIC ceilings.cpp pages.cpp)
target_compile_options(sylvite_ceilings PRIVATE -O2 -ffp-contract=fast)
target_link_libraries(sylvite_ceilings PRIVATE Threads::Threads)

# The list is compiled in, so that the program runs from anywhere.
file(READ workloads.txt workloads)
file(CONFIGURE OUTPUT workloads.inc CONTENT "R\"(@workloads@)\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS workloads.txt)

add_library(
  sylvite_trials STATIC
  array.cpp bags.cpp table.cpp trial.cpp workload.cpp
  embedding_bag.cpp embedding_bag_backward.cpp embedding_renorm.cpp logcumsumexp.cpp matmul.cpp
  pack_table.cpp)
target_include_directories(sylvite_trials PUBLIC . PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sylvite_trials PUBLIC sylvite::sylvite sylvite_ceilings)
sylvite_precompile(sylvite_trials <random> <sylvite/sylvite.hpp>)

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

# What compare_cuda.py loads. It has a C++ library of its own, so PyTorch's may be of any version.
add_library(sylvite_shared MODULE "${PROJECT_SOURCE_DIR}/include/sylvite/sylvite.h")
set_target_properties(sylvite_shared PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(sylvite_shared PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,sylvite>" -l:libstdc++.a)
target_link_options(sylvite_shared PRIVATE "LINKER:--as-needed,--exclude-libs,libstdc++.a")

# What compare.py imports: the package, and the ceilings beside it.
if(SYLVITE_BUILD_PYTHON)
  include(Nanobind)
  nanobind_add_module(sylvite_peers NB_STATIC NB_SUPPRESS_WARNINGS ceilings_module.cpp)
  target_link_libraries(sylvite_peers PRIVATE sylvite_ceilings)
  set_target_properties(sylvite_peers PROPERTIES OUTPUT_NAME sylvite_ceilings
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python")
  add_dependencies(sylvite_peers sylvite_python)
endif()
