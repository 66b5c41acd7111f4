# Turns the lines of each room's kernels.cmake into Halide runs and into the runtime's tables.
#
# Each line's objects and headers go to SYLVITE_KERNEL_DIR. Each generator gets a header,
# tables/<generator>.h, that lists its kernels for dispatch.

set(halide_common x86-64-linux-no_runtime-no_bounds_query-large_buffers-user_context)
set(halide_target_baseline ${halide_common})
set(halide_target_avx2 ${halide_common}-sse41-avx-avx2-fma-f16c)
set(halide_target_avx512 ${halide_target_avx2}-avx512-avx512_skylake)
set(halide_target_avx512_dot ${halide_target_avx512}-avx512_cannonlake-avx512_zen4)
set(halide_target_cuda ${halide_target_baseline}-cuda-cuda_capability_80)

set(vector_bytes_baseline 16)
set(vector_bytes_avx2 32)
set(vector_bytes_avx512 64)
set(vector_bytes_avx512_dot 64)
set(vector_bytes_cuda 16)

set(halide_type_f16 float16)
set(halide_type_bf16 uint16) # Halide's own bfloat casts lose NaN.
set(halide_type_f32 float32)
set(halide_type_f64 float64)
set(halide_type_u8 uint8)
set(halide_type_u32 uint32)
set(halide_type_i8 int8)
set(halide_type_i32 int32)
set(halide_type_i64 int64)

# Compiles one kernel, and adds its object to the global property `objects`.
function(sylvite_compile_kernel objects folder name program)
  set(object "${SYLVITE_KERNEL_DIR}/${folder}/${name}.o")
  set_property(GLOBAL APPEND PROPERTY ${objects} "${object}")
  if(NOT SYLVITE_PREBUILT_KERNELS)
    file(MAKE_DIRECTORY "${SYLVITE_KERNEL_DIR}/${folder}")
    set(outputs object,c_header)
    if(folder STREQUAL "cuda")
      string(APPEND outputs ,device_code) # The PTX, which a test gives to ptxas.
    endif()
    add_custom_command(
      OUTPUT "${object}" "${SYLVITE_KERNEL_DIR}/${folder}/${name}.h"
      COMMAND ${program} -f ${name} -o "${SYLVITE_KERNEL_DIR}/${folder}" -e ${outputs} ${ARGN}
      DEPENDS ${program}
      COMMENT "Generating kernel ${folder}/${name}"
      VERBATIM)
  endif()
endfunction()

# sylvite_program(<name> [<source>...])
#
# A program of generators, from <name>.cpp and the other sources beside the calling list, and the
# schedules that have the same stems. It makes the kernels that are listed after it. An edit to one
# program makes no other's kernels again.
function(sylvite_program name)
  set(sylvite_current_program sylvite_generate_${name} PARENT_SCOPE)
  if(SYLVITE_PREBUILT_KERNELS)
    return()
  endif()
  set(sources "")
  foreach(source ${name}.cpp ${ARGN})
    list(APPEND sources "${CMAKE_CURRENT_LIST_DIR}/${source}")
    foreach(device cpu cuda)
      set(schedule "${CMAKE_CURRENT_LIST_DIR}/../../schedules/${device}/${source}")
      if(EXISTS "${schedule}")
        list(APPEND sources "${schedule}")
      endif()
    endforeach()
  endforeach()
  add_library(sylvite_${name}_pipeline OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(sylvite_${name}_pipeline PUBLIC sylvite_generator_support)
  target_precompile_headers(sylvite_${name}_pipeline REUSE_FROM sylvite_generator_support)
  add_executable(sylvite_generate_${name} EXCLUDE_FROM_ALL)
  target_link_libraries(sylvite_generate_${name} PRIVATE sylvite_${name}_pipeline Halide::Generator)
endfunction()

# sylvite_keys(<header> [VARIANT <enum>] [FORM <enum>] FOR <generator>...)
#
# Names the enums, in a header of protocol/, that these generators' variants and forms come from. A
# misspelt one then fails to compile. Without an enum, the one variant is `all`, and there is no FORM.
function(sylvite_keys header)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "VARIANT;FORM" "FOR")
  foreach(generator IN LISTS arg_FOR)
    set_property(GLOBAL APPEND_STRING PROPERTY sylvite_includes_${generator}
                 "#include \"${header}\"\n")
    set_property(GLOBAL PROPERTY sylvite_variants_${generator} "${arg_VARIANT}")
    set_property(GLOBAL PROPERTY sylvite_forms_${generator} "${arg_FORM}")
  endforeach()
endfunction()

# Sets variant_type and form_type to the C++ types of a generator's keys.
function(sylvite_key_types generator)
  get_property(variants GLOBAL PROPERTY sylvite_variants_${generator})
  get_property(forms GLOBAL PROPERTY sylvite_forms_${generator})
  set(variant_type OneVariant)
  set(form_type OneForm)
  if(variants)
    set(variant_type protocol::${variants})
  endif()
  if(forms)
    set(form_type protocol::${forms})
  endif()
  return(PROPAGATE variant_type form_type)
endfunction()

# Sets kernel_arguments, for the generator. For the runtime's KernelInfo it sets kernel_variant,
# kernel_form, kernel_types and, to all that follows the key, kernel_facts.
function(sylvite_describe_kernel name generator variant form target type rows vectors)
  string(REPLACE ":" ";" types ${type})
  list(GET types 0 input)
  list(GET types -1 output)
  set(kernel_arguments -g ${generator} variant=${variant} type=${halide_type_${input}}
                       second_type=${halide_type_${output}} tile_rows=${rows}
                       tile_vectors=${vectors} vector_bytes=${vector_bytes_${target}})
  if(form)
    list(APPEND kernel_arguments form=${form})
  else()
    set(form plain)
  endif()
  set(runs_on "DeviceKind::cpu, Isa::${target}")
  if(target STREQUAL "cuda")
    set(runs_on DeviceKind::cuda)
  endif()
  sylvite_key_types(${generator})
  set(kernel_variant ${variant_type}::${variant})
  set(kernel_form ${form_type}::${form})
  set(kernel_types "${input}, ${output}")
  set(kernel_facts "{${runs_on}}, ${rows}, ${vectors}, ${vector_bytes_${target}}, \"${name}\"")
  return(PROPAGATE kernel_arguments kernel_variant kernel_form kernel_types kernel_facts)
endfunction()

# sylvite_kernels(<generator> <variant> TARGETS <target>... TYPES <type>... [FORM <form>]
#                 [TILE <rows> <vectors>] [SET <parameter>=<value>...] [STRICT] [BY_ARRAY])
#
# One kernel for each target and type. A target is `cuda`, or one of the CPU's instruction sets. A
# type is the input's, or `input:second`, where the second is usually the output's.
# TILE is the register tile, as rows and vectors; each schedule says what its rows are.
# FORM is for generators that vary in a second way: what a scan sums, or how a table is stored.
# BY_ARRAY lists the entry point that takes its arguments as an array of pointers.
# STRICT turns fast-math off altogether, which alone keeps NaN through a cast to or from f16.
function(sylvite_kernels generator variant)
  cmake_parse_arguments(PARSE_ARGV 2 arg "STRICT;BY_ARRAY" "FORM" "TARGETS;TYPES;TILE;SET")
  set(program ${sylvite_current_program})
  set_property(GLOBAL APPEND PROPERTY sylvite_generators ${generator})
  string(JOIN _ stem ${generator} ${arg_FORM} ${variant})
  set(tile 1 1)
  if(arg_TILE)
    set(tile ${arg_TILE})
    list(JOIN tile x tile_name)
    string(APPEND stem _${tile_name})
  endif()
  set(strict "")
  if(arg_STRICT)
    set(strict -strict_float)
  endif()
  set(entry "")
  if(arg_BY_ARRAY)
    set(entry _argv)
  endif()

  foreach(target IN LISTS arg_TARGETS)
    foreach(type IN LISTS arg_TYPES)
      string(REPLACE ":" "_to_" name ${stem}_${type}_${target})
      sylvite_describe_kernel(${name} ${generator} ${variant} "${arg_FORM}" ${target} ${type} ${tile})
      set(arguments ${kernel_arguments} ${arg_SET})

      string(REPLACE _dot "" group ${target})
      sylvite_compile_kernel(sylvite_objects_${group} ${group} ${name} ${program} ${arguments}
                             target=${halide_target_${target}}${strict})
      if(group STREQUAL "avx512")
        sylvite_compile_kernel(sylvite_objects_avx512_tiles avx512_tiles ${name} ${program}
                               ${arguments} target=${halide_target_avx2}${strict})
      endif()

      set_property(GLOBAL APPEND_STRING PROPERTY sylvite_includes_${generator}
                   "#include \"${group}/${name}.h\"\n")
      set_property(GLOBAL APPEND_STRING PROPERTY sylvite_rows_${generator}
                   "    Kernel{${generator}_info{{${kernel_variant}, ${kernel_form}, ${kernel_types}}, \
${kernel_facts}}, &${name}${entry}},\n")
    endforeach()
  endforeach()
endfunction()

function(sylvite_write_kernel_table generator)
  get_property(includes GLOBAL PROPERTY sylvite_includes_${generator})
  get_property(rows GLOBAL PROPERTY sylvite_rows_${generator})
  sylvite_key_types(${generator})
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernel_table.h.in"
                 "${PROJECT_BINARY_DIR}/generated/tables/${generator}.h")
endfunction()
