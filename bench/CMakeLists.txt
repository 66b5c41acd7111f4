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

add_executable(sylvite_bench array.cpp embedding_bag.cpp logcumsumexp.cpp main.cpp matmul.cpp
                             workload.cpp)
target_include_directories(sylvite_bench PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sylvite_bench PRIVATE sylvite::sylvite sylvite_ceilings benchmark::benchmark)

# What compare.py imports: the package, and the ceilings beside it.
if(SYLVITE_BUILD_PYTHON)
  include(Nanobind)
  nanobind_add_module(sylvite_peers NB_STATIC NB_SUPPRESS_WARNINGS ceilings_module.cpp)
  target_link_libraries(sylvite_peers PRIVATE sylvite_ceilings)
  set_target_properties(sylvite_peers PROPERTIES OUTPUT_NAME sylvite_ceilings
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python")
  add_dependencies(sylvite_peers sylvite_python)
endif()
