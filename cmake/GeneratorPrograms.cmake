# The first step of the build: compiles the generators into programs, and runs those.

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
