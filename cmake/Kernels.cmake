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
