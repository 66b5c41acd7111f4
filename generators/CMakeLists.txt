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
    elements.cpp
    first_fault.cpp
    maths.cpp
    row_reduction.cpp
    table_format.cpp
    ../schedules/lowering.cpp
    ../schedules/cpu/prefetch.cpp
    ../schedules/cpu/row_reduction.cpp
    ../schedules/cpu/transpose.cpp
    ../schedules/cuda/cheap_indices.cpp
    ../schedules/cuda/elementwise.cpp
    ../schedules/cuda/first_fault.cpp
    ../schedules/cuda/row_reduction.cpp
    ../schedules/cuda/wide_access.cpp)
  target_include_directories(sylvite_generator_support PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(sylvite_generator_support PUBLIC Halide::Halide)
  target_compile_options(sylvite_generator_support PUBLIC -O0 -g0)
  target_precompile_headers(sylvite_generator_support PRIVATE <Halide.h>)
endif()
set(SYLVITE_KERNEL_DIR "${SYLVITE_KERNEL_DIR}" PARENT_SCOPE)

# One program for each operator, so that editing a schedule rebuilds no other operator's kernels.
function(sylvite_operator operator)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "GENERATORS;SOURCES")
  foreach(generator IN LISTS arg_GENERATORS)
    set_property(GLOBAL PROPERTY sylvite_program_of_${generator} sylvite_generate_${operator})
    set_property(GLOBAL APPEND PROPERTY sylvite_generators ${generator})
  endforeach()
  if(SYLVITE_PREBUILT_KERNELS)
    return()
  endif()
  file(GLOB schedules ../schedules/*/${operator}.cpp)
  add_library(sylvite_${operator}_pipeline OBJECT EXCLUDE_FROM_ALL ${operator}.cpp ${schedules}
              ${arg_SOURCES})
  target_link_libraries(sylvite_${operator}_pipeline PUBLIC sylvite_generator_support)
  target_precompile_headers(sylvite_${operator}_pipeline REUSE_FROM sylvite_generator_support)
  add_executable(sylvite_generate_${operator} EXCLUDE_FROM_ALL)
  target_link_libraries(sylvite_generate_${operator} PRIVATE sylvite_${operator}_pipeline
                                                             Halide::Generator)
endfunction()

sylvite_operator(convert GENERATORS convert)
sylvite_operator(
  embedding_bag
  GENERATORS embedding_bag embedding_bag_cuda embedding_bag_describe embedding_bag_prepare
             embedding_bag_report embedding_bag_sizes embedding_bag_owners
  SOURCES bag_pieces.cpp embedding_bag_cuda.cpp embedding_bag_entries.cpp
          ../schedules/cuda/embedding_bag_entries.cpp)
sylvite_operator(embedding_bag_backward GENERATORS embedding_bag_terms embedding_bag_dots)
sylvite_operator(embedding_renorm GENERATORS embedding_renorm)
sylvite_operator(entry_order GENERATORS entry_keys entry_merge entry_count entry_groups
                                        entry_distinct)
sylvite_operator(pack_table GENERATORS pack_ranges pack_codes pack_report unpack)
sylvite_operator(
  logcumsumexp
  GENERATORS logcumsumexp logcumsumexp_sums logcumsumexp_blocked logcumsumexp_blocked_sums
  SOURCES angles.cpp close_sum.cpp exp_sum.cpp logcumsumexp_blocked.cpp scan_form.cpp
          shifted_sum.cpp ../schedules/cpu/fission.cpp)
sylvite_operator(matmul GENERATORS matmul matmul_cuda matmul_blas matmul_pointers
                 SOURCES matmul_blas.cpp)

include(kernels.cmake)

get_property(generators GLOBAL PROPERTY sylvite_generators)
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
