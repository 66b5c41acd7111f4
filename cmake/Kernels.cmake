# Turns the lines of generators/kernels.cmake into Halide runs and into the runtime's tables.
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

# Sets kernel_arguments, for the generator, and kernel_info, for the runtime's KernelInfo.
function(sylvite_describe_kernel name generator variant form isa type rows vectors)
  string(REPLACE ":" ";" types ${type})
  list(GET types 0 input)
  list(GET types -1 output)
  set(kernel_arguments -g ${generator} variant=${variant} type=${halide_type_${input}}
                       second_type=${halide_type_${output}} tile_rows=${rows}
                       tile_vectors=${vectors} vector_bytes=${vector_bytes_${isa}})
  if(form)
    list(APPEND kernel_arguments form=${form})
  endif()
  set(kernel_info "{\"${name}\", \"${variant}\", \"${form}\", Isa::${isa}, ${input}, ${output}, \
${rows}, ${vectors}, ${vector_bytes_${isa}}}")
  return(PROPAGATE kernel_arguments kernel_info)
endfunction()

# sylvite_kernels(<generator> <variant> ISA <isa>... TYPES <type>... [FORM <form>]
#                 [TILE <rows> <vectors>] [SET <parameter>=<value>...] [STRICT] [BY_ARRAY])
#
# One kernel for each instruction set and type. A type is the input's, or `input:second`, where
# the second is usually the output's.
# FORM is for generators that vary in a second way: what a scan sums, or how a table is stored.
# BY_ARRAY lists the entry point that takes its arguments as an array of pointers.
# STRICT turns fast-math off altogether, which alone keeps NaN through a cast to or from f16.
function(sylvite_kernels generator variant)
  cmake_parse_arguments(PARSE_ARGV 2 arg "STRICT;BY_ARRAY" "FORM" "ISA;TYPES;TILE;SET")
  get_property(program GLOBAL PROPERTY sylvite_program_of_${generator})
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

  foreach(isa IN LISTS arg_ISA)
    foreach(type IN LISTS arg_TYPES)
      string(REPLACE ":" "_to_" name ${stem}_${type}_${isa})
      sylvite_describe_kernel(${name} ${generator} ${variant} "${arg_FORM}" ${isa} ${type} ${tile})
      set(arguments ${kernel_arguments} ${arg_SET})

      string(REPLACE _dot "" group ${isa})
      sylvite_compile_kernel(sylvite_objects_${group} ${group} ${name} ${program} ${arguments}
                             target=${halide_target_${isa}}${strict})
      if(group STREQUAL "avx512")
        sylvite_compile_kernel(sylvite_objects_avx512_tiles avx512_tiles ${name} ${program}
                               ${arguments} target=${halide_target_avx2}${strict})
      endif()

      set_property(GLOBAL APPEND_STRING PROPERTY sylvite_includes_${generator}
                   "#include \"${group}/${name}.h\"\n")
      set_property(GLOBAL APPEND_STRING PROPERTY sylvite_rows_${generator}
                   "    Kernel{${kernel_info}, &${name}${entry}},\n")
    endforeach()
  endforeach()
endfunction()

function(sylvite_write_kernel_table generator)
  get_property(includes GLOBAL PROPERTY sylvite_includes_${generator})
  get_property(rows GLOBAL PROPERTY sylvite_rows_${generator})
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernel_table.h.in"
                 "${PROJECT_BINARY_DIR}/generated/tables/${generator}.h")
endfunction()
