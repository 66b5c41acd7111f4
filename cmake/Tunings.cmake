# Compiles tuning results into kernels, and a table of them. tools/tuning/for_cmake.py reads the
# files, and answers with calls of the functions below. It runs only if there is a file.
#
# Each function includes what it needs, since its caller's directory may lack those variables.

# sylvite_describe_tuned_kernel(<name> <generator> <variant> <form> PROGRAM <program> ENTRY <symbol>
#     KEYS <as for sylvite_keys>... TARGET <target> TYPE <type> TILE <rows> <vectors> CALL <C++>
#     [SET <parameter>=<value>...] [PLUGIN <autoscheduler>] [STRICT])
#
# Takes one kernel in the words of sylvite_kernels. Sets tuned_arguments, for tuned_program, and
# tuned_row, for the table. ./dev tune compiles its candidates from these too.
function(sylvite_describe_tuned_kernel tuned_name generator variant form)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Kernels.cmake")
  cmake_parse_arguments(PARSE_ARGV 4 arg STRICT "PROGRAM;ENTRY;TARGET;TYPE;CALL;PLUGIN"
                        "KEYS;TILE;SET")
  sylvite_keys(unused ${arg_KEYS} FOR ${generator})
  sylvite_describe_kernel(${tuned_name} ${generator} ${variant} "${form}" ${arg_TARGET} ${arg_TYPE}
                          ${arg_TILE})
  set(target ${halide_target_${arg_TARGET}})
  if(arg_STRICT)
    string(APPEND target -strict_float)
  endif()
  set(tuned_arguments ${kernel_arguments} ${arg_SET} target=${target})
  set(tuned_by_autoscheduler false)
  if(arg_PLUGIN)
    list(PREPEND tuned_arguments -p "${SYLVITE_AUTOSCHEDULERS}/libautoschedule_${arg_PLUGIN}.so")
    set(tuned_by_autoscheduler true)
  endif()
  set(tuned_program sylvite_generate_${arg_PROGRAM})
  set(tuned_target ${arg_TARGET})
  set(tuned_declaration "void ${arg_ENTRY}();\n")
  set(key "number(${kernel_variant}), number(${kernel_form}), ${kernel_types}")
  set(tuned_row "    TunedKernel{{{${key}}, ${kernel_facts}}, ${arg_CALL}, \
${tuned_by_autoscheduler}, &${arg_ENTRY}},\n")
  return(PROPAGATE tuned_name tuned_program tuned_target tuned_arguments tuned_by_autoscheduler
                   tuned_declaration tuned_row)
endfunction()

function(sylvite_write_tuned_table file declarations rows)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/tuned_table.cpp.in" "${file}")
endfunction()

function(sylvite_leave_out_tuning file cause)
  message(WARNING "Leaving out the tuning result ${file}: ${cause}.")
endfunction()

function(sylvite_watch_tuning file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
endfunction()

# Generates the kernel last described through tools/tuning/autoschedule.py, whose verdict is a header
# that keeps the kernel's row in the table, or takes it out.
function(sylvite_compile_autoscheduled_kernel table file)
  set(stem "${SYLVITE_KERNEL_DIR}/${table}/${tuned_name}")
  set_property(GLOBAL APPEND PROPERTY sylvite_objects_${table} "${stem}.o")
  if(NOT SYLVITE_PREBUILT_KERNELS)
    # The user's path goes through a file, since a command line would have to escape it.
    file(WRITE "${stem}.origin" "${file}")
    set(script "${PROJECT_SOURCE_DIR}/tools/tuning/autoschedule.py")
    get_target_property(copy ${tuned_program} SYLVITE_COPY)
    add_custom_command(
      OUTPUT "${stem}.o" "${stem}.verdict.h"
      COMMAND "${Python_EXECUTABLE}" -I "${script}" "${stem}.o" "${stem}.origin"
              "${CMAKE_C_COMPILER}" $<TARGET_FILE:${tuned_program}> -f ${tuned_name}
              -o "${SYLVITE_KERNEL_DIR}/${table}" -e object,schedule ${tuned_arguments}
      DEPENDS "${copy}" "${script}"
      COMMENT "Autoscheduling kernel ${table}/${tuned_name}"
      VERBATIM)
  endif()
  list(APPEND verdicts "${stem}.verdict.h")
  string(APPEND declarations "#include \"${table}/${tuned_name}.verdict.h\"\n")
  set(tuned_row "#if keep_${tuned_name}\n${tuned_row}#endif\n")
  return(PROPAGATE verdicts declarations tuned_row)
endfunction()

# Adds the kernel last described to the caller's table. `older_algorithms` is what the result was
# autoscheduled for, if that is not what this release has.
function(sylvite_use_tuning file older_algorithms)
  if(tuned_name IN_LIST names)
    return()
  elseif(SYLVITE_ON_ARM)
    message(STATUS "Leaving out the tuning result ${file}: it is not for AArch64")
    return()
  elseif(tuned_target STREQUAL "cuda" AND DEFINED SYLVITE_CUDA AND NOT SYLVITE_CUDA)
    message(STATUS "Leaving out the tuning result ${file}: it is for CUDA, and SYLVITE_CUDA is off")
    return()
  elseif(SYLVITE_PREBUILT_KERNELS AND NOT EXISTS "${SYLVITE_KERNEL_DIR}/${table}/${tuned_name}.o")
    sylvite_leave_out_tuning("${file}" "its kernel is not among SYLVITE_PREBUILT_KERNELS")
    return()
  endif()
  if(older_algorithms)
    message(STATUS "The tuning result ${file} was autoscheduled for ${older_algorithms}. No run has "
                   "checked or timed the kernel that it makes now: ./dev tune would")
  endif()
  if(tuned_by_autoscheduler)
    sylvite_compile_autoscheduled_kernel(${table} "${file}")
  else()
    sylvite_compile_kernel(sylvite_objects_${table} ${table} ${tuned_name} ${tuned_program}
                           ${tuned_arguments})
  endif()
  list(APPEND names ${tuned_name})
  string(APPEND declarations "${tuned_declaration}")
  string(APPEND rows "${tuned_row}")
  return(PROPAGATE names verdicts declarations rows)
endfunction()

# Adds a folder's results to the caller's table, and has the build configure again when they change.
function(sylvite_use_tuning_folder folder)
  string(REGEX REPLACE "[][*?]" "[\\0]" pattern "${folder}")
  file(GLOB found "${pattern}/*.json")
  set(has_odd_name FALSE)
  if(NOT found STREQUAL "")
    find_package(Python 3.10 QUIET COMPONENTS Interpreter)
    if(NOT Python_FOUND)
      message(FATAL_ERROR "Reading the tuning results in ${folder} needs Python 3.10 or newer, which "
                          "was not found. Install it, set Python_EXECUTABLE, or take the files away.")
    endif()
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -E -B -m tools.tuning.for_cmake "${folder}"
      WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE calls COMMAND_ERROR_IS_FATAL ANY)
    cmake_language(EVAL CODE "${calls}")
    foreach(module case for_cmake format_1 kernels recipe)
      sylvite_watch_tuning("${PROJECT_SOURCE_DIR}/tools/tuning/${module}.py")
    endforeach()
  endif()

  # To watch names, CMake 3.28 writes them into a script without escaping them.
  if(has_odd_name)
    sylvite_watch_tuning("${folder}")
  else()
    file(GLOB found CONFIGURE_DEPENDS "${pattern}/*.json")
  endif()
  return(PROPAGATE names verdicts declarations rows)
endfunction()

# sylvite_tuned_kernels(<result> <table> <folder>...)
#
# Adds the object library <table>, and sets <result> to its object and the kernels'.
# Where two results are for the same call, the earlier folder's is used.
function(sylvite_tuned_kernels result table)
  foreach(variable names verdicts declarations rows)
    set(${variable} "")
  endforeach()
  foreach(folder IN LISTS ARGN)
    sylvite_use_tuning_folder("${folder}")
  endforeach()

  set(source "${PROJECT_BINARY_DIR}/generated/tables/${table}.cpp")
  sylvite_write_tuned_table("${source}" "${declarations}" "${rows}")
  add_library(${table} OBJECT EXCLUDE_FROM_ALL "${source}" ${verdicts})
  target_link_libraries(${table} PRIVATE sylvite_runtime_headers)
  get_property(kernels GLOBAL PROPERTY sylvite_objects_${table})
  set(${result} $<TARGET_OBJECTS:${table}> ${kernels} PARENT_SCOPE)
endfunction()
