# The first step of the build: compiles the generators into programs, and runs those.

# Sets the program's property SYLVITE_COPY to a copy of it, for kernels to depend on. The copy keeps its
# date when the program is linked again to the same bytes, as after an edit to code that it does not use.
function(sylvite_keep_copy program)
  set(copy "${PROJECT_BINARY_DIR}/generated/programs/${program}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/generated/programs")
  add_custom_command(
    TARGET ${program} POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different $<TARGET_FILE:${program}> "${copy}"
    BYPRODUCTS "${copy}"
    VERBATIM)
  set_target_properties(${program} PROPERTIES SYLVITE_COPY "${copy}")
endfunction()

# sylvite_program(<name> [<source>...] [USES <program>])
#
# A program of generators, from <name>.cpp and the other sources beside the calling list, and the
# schedules that have the same stems. It makes the kernels that are listed after it. An edit to one
# program makes no other's kernels again. USES adds an earlier program's algorithms and schedules.
function(sylvite_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" USES "")
  set(sylvite_current_program sylvite_generate_${name} PARENT_SCOPE)
  if(SYLVITE_PREBUILT_KERNELS)
    return()
  endif()
  set(sources "")
  foreach(source ${name}.cpp ${arg_UNPARSED_ARGUMENTS})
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
  set(pipelines ${name} ${arg_USES})
  list(TRANSFORM pipelines REPLACE ".+" "sylvite_\\0_pipeline")
  add_executable(sylvite_generate_${name} EXCLUDE_FROM_ALL)
  target_link_libraries(sylvite_generate_${name} PRIVATE ${pipelines} Halide::Generator)
  sylvite_keep_copy(sylvite_generate_${name})

  add_executable(sylvite_generate_${name}_signature EXCLUDE_FROM_ALL)
  target_link_libraries(sylvite_generate_${name}_signature PRIVATE ${pipelines} sylvite_write_signature)
endfunction()

# Compiles one kernel, and adds its object to the global property `objects`.
function(sylvite_compile_kernel objects folder name program)
  set(object "${SYLVITE_KERNEL_DIR}/${folder}/${name}.o")
  set_property(GLOBAL APPEND PROPERTY ${objects} "${object}")
  if(NOT SYLVITE_PREBUILT_KERNELS)
    file(MAKE_DIRECTORY "${SYLVITE_KERNEL_DIR}/${folder}")
    get_target_property(programs ${program} SYLVITE_COPY)
    set(outputs object,c_header)
    set(compress "")
    if(folder STREQUAL "cuda")
      string(APPEND outputs ,device_code) # The PTX, which a test also gives to ptxas.
      set(compress COMMAND sylvite_compress_ptx "${object}"
                   "${SYLVITE_KERNEL_DIR}/cuda/${name}.device_code")
      get_target_property(compressor sylvite_compress_ptx SYLVITE_COPY)
      list(APPEND programs "${compressor}")
    endif()
    add_custom_command(
      OUTPUT "${object}" "${SYLVITE_KERNEL_DIR}/${folder}/${name}.h"
      COMMAND ${program} -f ${name} -o "${SYLVITE_KERNEL_DIR}/${folder}" -e ${outputs} ${ARGN}
      ${compress}
      DEPENDS ${programs}
      COMMENT "Generating kernel ${folder}/${name}"
      VERBATIM)
  endif()
endfunction()

# Adds Halide's runtime, which kernels call, to a group's objects.
function(sylvite_halide_runtime group folder target)
  set_property(GLOBAL APPEND PROPERTY sylvite_objects_${group} "${folder}/halide_runtime.o")
  if(NOT SYLVITE_PREBUILT_KERNELS)
    add_custom_command(
      OUTPUT "${folder}/halide_runtime.o"
      COMMAND sylvite_generate_convert -r halide_runtime -o "${folder}" -e object target=${target}
      COMMENT "Generating Halide's runtime for ${target}"
      VERBATIM)
  endif()
endfunction()

# Writes signatures/<generator>.h, with the function type that the generator's kernels have. The other
# arguments are those of any one of its kernels.
function(sylvite_write_signature generator program)
  set(header "${SYLVITE_KERNEL_DIR}/signatures/${generator}.h")
  set_property(GLOBAL APPEND PROPERTY sylvite_signatures "${header}")
  if(NOT SYLVITE_PREBUILT_KERNELS)
    file(MAKE_DIRECTORY "${SYLVITE_KERNEL_DIR}/signatures")
    # A header that says the same as before keeps its date, so the runtime is not compiled again.
    add_custom_command(
      OUTPUT "${header}"
      COMMAND ${program}_signature "${header}.new" ${ARGN}
      COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${header}.new" "${header}"
      DEPENDS ${program}_signature
      COMMENT "Writing the signature of ${generator}"
      VERBATIM)
  endif()
endfunction()
