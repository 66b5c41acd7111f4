# Turns the lines of each room's kernels.cmake into Halide runs and into rows of the runtime's tables.
# What Halide writes goes to SYLVITE_KERNEL_DIR.
include("${CMAKE_CURRENT_LIST_DIR}/GeneratorPrograms.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KernelDescription.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KernelTables.cmake")

# sylvite_kernels(<generator> <variant> TARGETS <target>... TYPES <type>... [FORM <form>]
#                 [TILE <rows> <vectors>] [SET <parameter>=<value>...] [STRICT] [BY_ARRAY])
#
# One kernel for each target and type. A target is `cuda`, or one of the CPU's instruction sets. A
# type is the input's, or `input:second`, where the second is usually the output's.
# A `neon` kernel that meets f16 is made again for `neon_dot`, whose casts are in hardware.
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
  set(repeated "")
  if(arg_STRICT)
    set(strict -strict_float)
  endif()

  if(neon IN_LIST arg_TARGETS AND NOT neon_dot IN_LIST arg_TARGETS)
    list(APPEND arg_TARGETS neon_dot)
    set(repeated neon_dot)
  endif()

  foreach(target IN LISTS arg_TARGETS)
    string(REGEX REPLACE "_(dot|vnni)" "" group ${target})
    foreach(type IN LISTS arg_TYPES)
      # Only kernels that use f16 are repeated. That includes 4-bit tables, whose scales are f16.
      if(target STREQUAL "${repeated}" AND NOT ":${type}:${arg_FORM}" MATCHES ":f16|codes4")
        continue()
      endif()
      string(REPLACE ":" "_to_" name ${stem}_${type}_${target})
      sylvite_describe_kernel(${name} ${generator} ${variant} "${arg_FORM}" ${target} ${type} ${tile})
      set(arguments ${kernel_arguments} ${arg_SET})
      set(halide_target target=${halide_target_${target}}${strict})

      if(NOT group IN_LIST SYLVITE_CPU_GROUPS AND NOT group STREQUAL "cuda")
        if(group STREQUAL "neon") # For another build to take: see ArmKernels.cmake.
          sylvite_compile_kernel(sylvite_objects_neon neon ${name} ${program} ${arguments}
                                 ${halide_target})
        endif()
        continue()
      elseif(group STREQUAL "cuda" AND NOT SYLVITE_CUDA)
        set_property(GLOBAL APPEND PROPERTY sylvite_kernels_left_out ${name})
      else()
        sylvite_compile_kernel(sylvite_objects_${group} ${group} ${name} ${program} ${arguments}
                               ${halide_target})
        if(NOT arg_BY_ARRAY)
          sylvite_check_signature(${generator} ${group} ${name})
        endif()
      endif()
      if(group STREQUAL "avx512")
        sylvite_compile_kernel(sylvite_objects_avx512_tiles avx512_tiles ${name} ${program}
                               ${arguments} target=${halide_target_avx2}${strict})
      endif()

      set(info "{${kernel_variant}, ${kernel_form}, ${kernel_types}}, ${kernel_facts}")
      if(arg_BY_ARRAY)
        sylvite_add_kernel_row(${generator} "${info}" ByArraySignature ${name}_argv)
      else()
        sylvite_declare_signature(${generator} ${program} ${arguments} ${halide_target})
        sylvite_add_kernel_row(${generator} "${info}" ${generator}_signature ${name})
      endif()
    endforeach()
  endforeach()
endfunction()
