# Build time: runs Halide, and leaves objects, headers and the kernel tables for runtime/.
include(Kernels)

if(SYLVITE_PREBUILT_KERNELS)
  set(SYLVITE_KERNEL_DIR "${SYLVITE_PREBUILT_KERNELS}")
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
    common/maths.cpp
    common/row_reduction.cpp
    ../schedules/cpu/row_reduction.cpp
    ../schedules/cuda/elementwise.cpp
    ../schedules/cuda/first_fault.cpp
    ../schedules/cuda/row_reduction.cpp)
  add_subdirectory(../schedules/passes passes)
  target_include_directories(sylvite_generator_support PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(sylvite_generator_support PUBLIC Halide::Halide)
  target_compile_options(sylvite_generator_support PUBLIC -O0 -g0)
  target_precompile_headers(sylvite_generator_support PRIVATE <Halide.h>)
endif()
set(SYLVITE_KERNEL_DIR "${SYLVITE_KERNEL_DIR}" PARENT_SCOPE)

set(floats f16 bf16 f32 f64)
set(wide_floats f32 f64)
set(outputs ${floats} f16:f32 bf16:f32)
# For kernels that wait on memory. AVX-512 machines then share AVX2's.
set(everywhere baseline avx2 cuda)

# These list every kernel in the archive but the tuned ones. cmake/Kernels.cmake explains the words.
foreach(room common bag scan product rows)
  include(${room}/kernels.cmake)
endforeach()

get_property(generators GLOBAL PROPERTY sylvite_generators)
list(REMOVE_DUPLICATES generators)
foreach(generator IN LISTS generators)
  sylvite_write_kernel_table(${generator})
endforeach()

set(halide_runtime "${SYLVITE_KERNEL_DIR}/halide_runtime.o")
set_property(GLOBAL APPEND PROPERTY sylvite_objects_baseline "${halide_runtime}")
if(NOT SYLVITE_PREBUILT_KERNELS)
  get_target_property(halide_includes Halide::Runtime INTERFACE_INCLUDE_DIRECTORIES)
  string(REGEX REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1" halide_includes "${halide_includes}")
  configure_file("${halide_includes}/HalideRuntime.h" "${SYLVITE_KERNEL_DIR}/HalideRuntime.h" COPYONLY)
  add_custom_command(
    OUTPUT "${halide_runtime}"
    COMMAND sylvite_generate_convert -r halide_runtime -o "${SYLVITE_KERNEL_DIR}" -e object
            target=x86-64-linux
    COMMENT "Generating Halide's runtime"
    VERBATIM)
endif()

foreach(group baseline avx2 avx512 avx512_tiles cuda)
  get_property(objects GLOBAL PROPERTY sylvite_objects_${group})
  add_custom_target(sylvite_kernels_${group} DEPENDS ${objects})
endforeach()
