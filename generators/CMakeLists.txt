# Build time: runs Halide, and leaves objects, signatures and the kernel tables for runtime/.
include(Kernels)

if(SYLVITE_PREBUILT_KERNELS)
  set(SYLVITE_KERNEL_DIR "${SYLVITE_PREBUILT_KERNELS}")
  if(SYLVITE_CUDA AND NOT IS_DIRECTORY "${SYLVITE_KERNEL_DIR}/cuda")
    message(FATAL_ERROR "SYLVITE_PREBUILT_KERNELS is ${SYLVITE_KERNEL_DIR}, which has no cuda/ folder. "
                        "If it was built with -DSYLVITE_CUDA=OFF, this build needs that too.")
  elseif(SYLVITE_ON_ARM AND NOT COMMAND sylvite_make_kernels_on_host
         AND NOT EXISTS "${SYLVITE_KERNEL_DIR}/neon/halide_runtime.o")
    message(FATAL_ERROR "SYLVITE_PREBUILT_KERNELS is ${SYLVITE_KERNEL_DIR}, which has no kernels for "
                        "AArch64. Build the target sylvite_kernels_neon where it was made.")
  endif()
else()
  set(SYLVITE_KERNEL_DIR "${PROJECT_BINARY_DIR}/kernels")
  include(HalideDependency)
  set(SYLVITE_AUTOSCHEDULERS "${halide_libraries}" PARENT_SCOPE)

  # Parsing Halide.h is most of the cost of each file, and optimising these programs buys nothing.
  add_library(
    sylvite_generator_support STATIC EXCLUDE_FROM_ALL
    bag/table_format.cpp
    common/elements.cpp
    common/first_fault.cpp
    common/lane_reduction.cpp
    common/maths.cpp
    common/row_reduction.cpp
    ../schedules/cpu/lane_reduction.cpp
    ../schedules/cpu/row_reduction.cpp
    ../schedules/cuda/elementwise.cpp
    ../schedules/cuda/first_fault.cpp
    ../schedules/cuda/lane_reduction.cpp
    ../schedules/cuda/row_reduction.cpp)
  add_subdirectory(../schedules/passes passes)
  target_include_directories(sylvite_generator_support PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(sylvite_generator_support PUBLIC Halide::Halide)
  target_compile_options(sylvite_generator_support PUBLIC -O0 -g0)
  target_precompile_headers(sylvite_generator_support PRIVATE <Halide.h>)

  add_library(sylvite_write_signature OBJECT EXCLUDE_FROM_ALL common/write_signature.cpp)
  target_link_libraries(sylvite_write_signature PUBLIC sylvite_generator_support)
  target_precompile_headers(sylvite_write_signature REUSE_FROM sylvite_generator_support)

  add_executable(sylvite_compress_ptx EXCLUDE_FROM_ALL common/compress_ptx.cpp)
  target_include_directories(sylvite_compress_ptx PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_options(sylvite_compress_ptx PRIVATE -O2)
  sylvite_keep_copy(sylvite_compress_ptx)
endif()
set(SYLVITE_KERNEL_DIR "${SYLVITE_KERNEL_DIR}" PARENT_SCOPE)

set(floats f16 bf16 f32 f64)
set(wide_floats f32 f64)
set(outputs ${floats} f16:f32 bf16:f32)
# For kernels that wait on memory. AVX-512 machines then share AVX2's.
set(everywhere baseline avx2 neon cuda)

# These list every kernel in the archive but the tuned ones. cmake/Kernels.cmake explains the words.
foreach(room common bag scan recurrence product rows)
  include(${room}/kernels.cmake)
endforeach()

get_property(generators GLOBAL PROPERTY sylvite_generators)
list(REMOVE_DUPLICATES generators)
foreach(generator IN LISTS generators)
  sylvite_write_kernel_table(${generator})
endforeach()

if(NOT SYLVITE_PREBUILT_KERNELS)
  get_target_property(halide_includes Halide::Runtime INTERFACE_INCLUDE_DIRECTORIES)
  string(REGEX REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1" halide_includes "${halide_includes}")
  configure_file("${halide_includes}/HalideRuntime.h" "${SYLVITE_KERNEL_DIR}/HalideRuntime.h" COPYONLY)
endif()
if(NOT SYLVITE_ON_ARM)
  sylvite_halide_runtime(baseline "${SYLVITE_KERNEL_DIR}" x86-64-linux)
endif()
sylvite_halide_runtime(neon "${SYLVITE_KERNEL_DIR}/neon" arm-64-linux)

get_property(signatures GLOBAL PROPERTY sylvite_signatures)
add_custom_target(sylvite_signatures DEPENDS ${signatures})
if(COMMAND sylvite_make_kernels_on_host)
  sylvite_make_kernels_on_host()
endif()

# The demo is built from the CPU's f32 kernels alone. They have a target of their own, which the
# others wait for, since Make would run a command twice at once for two unrelated targets.
foreach(group IN LISTS SYLVITE_CPU_GROUPS)
  get_property(objects GLOBAL PROPERTY sylvite_objects_${group})
  list(FILTER objects INCLUDE REGEX "((_f32|/narrow_indices.*)_${group}|/halide_runtime)\\.o$")
  set_property(GLOBAL APPEND PROPERTY sylvite_objects_f32 ${objects})
endforeach()
foreach(group f32 baseline avx2 avx512 avx512_tiles neon cuda)
  get_property(objects GLOBAL PROPERTY sylvite_objects_${group})
  add_custom_target(sylvite_kernels_${group} DEPENDS ${objects})
endforeach()
foreach(group IN LISTS SYLVITE_CPU_GROUPS)
  add_dependencies(sylvite_kernels_${group} sylvite_kernels_f32)
endforeach()
add_dependencies(sylvite_kernels_neon sylvite_signatures)
if(TARGET sylvite_host)
  add_dependencies(sylvite_kernels_f32 sylvite_host)
endif()

get_property(checks GLOBAL PROPERTY sylvite_signature_checks)
file(CONFIGURE OUTPUT check_signatures.cpp CONTENT "#include <type_traits>\n@checks@" @ONLY)
add_library(sylvite_check_signatures OBJECT EXCLUDE_FROM_ALL
            "${CMAKE_CURRENT_BINARY_DIR}/check_signatures.cpp")
target_include_directories(sylvite_check_signatures SYSTEM PRIVATE "${SYLVITE_KERNEL_DIR}")
list(TRANSFORM SYLVITE_CPU_GROUPS PREPEND sylvite_kernels_ OUTPUT_VARIABLE cpu_kernels)
add_dependencies(sylvite_check_signatures sylvite_signatures ${cpu_kernels} sylvite_kernels_cuda)
