cmake_minimum_required(VERSION 3.28)
project(
  Sylvite
  VERSION 0.2.0
  DESCRIPTION "Tensor operators written in Halide"
  LANGUAGES C CXX)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Architecture)

option(SYLVITE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SYLVITE_BUILD_EXAMPLES "Build the demo and the examples" ${PROJECT_IS_TOP_LEVEL})
option(SYLVITE_BUILD_BENCH "Build the benchmarks" OFF)
option(SYLVITE_BUILD_PYTHON "Build the Python module" OFF)
option(SYLVITE_CUDA "Include the CUDA kernels" ON)
option(SYLVITE_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
set(SYLVITE_PREBUILT_KERNELS ""
    CACHE PATH "The kernels/ folder of another build, to use in place of running Halide")
set(SYLVITE_TUNING_DIR "$ENV{SYLVITE_TUNING_DIR}"
    CACHE PATH "A folder of tuning results to compile in, besides schedules/tuned/")
set(SYLVITE_SANITIZER "" CACHE STRING "address, which needs Clang and adds the fuzzers, or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Whatever a parent project sets: the archive is merged from plain objects, one for each source.
set(CMAKE_UNITY_BUILD OFF)
foreach(configuration "" _DEBUG _MINSIZEREL _RELEASE _RELWITHDEBINFO)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION${configuration} OFF)
endforeach()
add_compile_options(-fno-lto -fno-fast-math -fexceptions)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
include(Precompile)
include(Sanitizer)

if(NOT SYLVITE_CUDA)
  message(STATUS "SYLVITE_CUDA is off: leaving out the CUDA kernels, and the tests, example and "
                 "benchmarks that need them")
  # Those are exactly the ones that look for the toolkit.
  set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)
endif()

if(SYLVITE_ON_ARM AND NOT SYLVITE_PREBUILT_KERNELS)
  include(ArmKernels)
endif()
add_subdirectory(generators)
add_subdirectory(runtime)

if(SYLVITE_INSTALL)
  include(Install)
endif()
if(SYLVITE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(SYLVITE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SYLVITE_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(SYLVITE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
