# The last step of the build: merges the runtime and the kernels into a static library.
include(Tunings)
find_package(Threads REQUIRED)
# With Clang, CMAKE_LINKER may be lld, which cannot dissolve section groups.
set(gnu_linkers ld.bfd ld)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(gnu_linkers "${_CMAKE_TOOLCHAIN_PREFIX}ld.bfd" ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu-ld.bfd)
  list(REMOVE_ITEM gnu_linkers ld.bfd) # The host's cannot read the target's objects.
endif()
find_program(SYLVITE_GNU_LD NAMES ${gnu_linkers} REQUIRED)

# sylvite_merge(<name> [EXCLUDE_FROM_ALL] OBJECTS <object>... AFTER <target>... [OPTIONS <option>...])
#
# Merges the objects into one in which only the C API is global. Halide's runtime symbols are weak and
# its hooks are global, so they would otherwise fuse with a user's own Halide. AFTER names the targets
# that make the objects, and OPTIONS go to the linker.
function(sylvite_merge name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OBJECTS;AFTER;OPTIONS")
  # The linker would join the sections that share a name, and so the constants and PTX of all kernels.
  # Kept apart, those that a program never reaches are dropped by its own --gc-sections.
  set(merge "${SYLVITE_GNU_LD}" -r --unique=.rodata --unique=.data.rel.ro
            --unique=.data.rel.ro.local)
  set(drop_unused --gc-sections --gc-keep-exported)
  if(SYLVITE_SANITIZER) # That would also drop part of a fuzzer's tables.
    set(drop_unused "")
  endif()
  add_custom_command(
    OUTPUT ${name}.o
    COMMAND ${merge} --force-group-allocation ${arg_OPTIONS} -o ${name}_merged.o ${arg_OBJECTS}
    COMMAND "${CMAKE_OBJCOPY}" --wildcard "--keep-global-symbol=sylvite_*" --remove-section=.comment
            "--strip-symbol=force_include_*" # The name of a file of Halide's, once for each kernel.
            ${name}_merged.o
    COMMAND ${merge} ${drop_unused} -o ${name}.o ${name}_merged.o
    BYPRODUCTS ${name}_merged.o
    DEPENDS ${arg_AFTER} ${arg_OBJECTS}
    COMMENT "Merging ${name}.o"
    COMMAND_EXPAND_LISTS VERBATIM)

  add_library(${name} STATIC ${arg_UNPARSED_ARGUMENTS} "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C SYLVITE_OBJECTS "${arg_OBJECTS}")
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                               $<INSTALL_INTERFACE:include>)
  # A C++ compiler adds its own library, and naming it here would override -static-libstdc++.
  set(cpp_library "$<INSTALL_INTERFACE:stdc++>" "$<BUILD_INTERFACE:$<$<NOT:$<LINK_LANGUAGE:CXX>>:stdc++>>")
  target_link_libraries(${name} INTERFACE ${cpp_library} m Threads::Threads ${CMAKE_DL_LIBS})
  if(NOT SYLVITE_SANITIZER)
    target_link_options(${name} INTERFACE LINKER:--gc-sections)
  endif()
endfunction()

# Adds the object library <name>, with a stub that reports an error for each kernel named. The tables
# list every kernel, so an archive needs one for each that it leaves out.
function(sylvite_kernel_stubs name)
  set(stubs ${ARGN})
  list(TRANSFORM stubs REPLACE ".+" "STUB(\\0)\n")
  list(JOIN stubs "" stubs)
  set(source "${PROJECT_BINARY_DIR}/generated/${name}.cpp")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernel_stubs.cpp.in" "${source}" @ONLY)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(${name} PRIVATE sylvite_runtime_headers)
  target_compile_options(${name} PRIVATE -O0)
endfunction()

# An archive's objects, all but the tuned kernels and their table.
function(sylvite_untuned_objects result name avx512_group)
  # CMake counts a precompiled header among the objects.
  set(${result} "$<FILTER:$<TARGET_OBJECTS:sylvite_runtime>,INCLUDE,\\.o$>"
                $<TARGET_OBJECTS:${name}_isa>)
  list(TRANSFORM SYLVITE_CPU_GROUPS REPLACE "^avx512$" ${avx512_group} OUTPUT_VARIABLE groups)
  foreach(group ${groups} cuda)
    get_property(kernels GLOBAL PROPERTY sylvite_objects_${group})
    list(APPEND ${result} ${kernels})
  endforeach()
  if(NOT SYLVITE_CUDA)
    list(APPEND ${result} $<TARGET_OBJECTS:sylvite_cuda_stubs>)
  endif()
  return(PROPAGATE ${result})
endfunction()

# sylvite_archive(<name> <AVX-512 group> [EXCLUDE_FROM_ALL] [TUNINGS <folder>...])
#
# The whole library, with the tuning results of those folders.
function(sylvite_archive name avx512_group)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" TUNINGS)
  add_library(${name}_isa OBJECT EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/runtime/dispatch/isa.cpp")
  target_link_libraries(${name}_isa PRIVATE sylvite_runtime_headers)
  sylvite_untuned_objects(objects ${name} ${avx512_group})
  sylvite_tuned_kernels(tuned_objects ${name}_tuned ${arg_TUNINGS})

  # What sylvite_f32_archive shares with this one.
  add_custom_target(${name}_shared_objects DEPENDS ${tuned_objects})
  add_dependencies(${name}_shared_objects sylvite_runtime ${name}_isa ${name}_tuned)
  if(NOT SYLVITE_CUDA)
    add_dependencies(${name}_shared_objects sylvite_cuda_stubs)
  endif()

  sylvite_merge(${name} ${arg_UNPARSED_ARGUMENTS} OBJECTS ${objects} ${tuned_objects}
                AFTER ${name}_shared_objects sylvite_check_signatures sylvite_kernels_${avx512_group})
endfunction()

# Adds <name>: the archive `whole`, but of its untuned kernels only the CPU's for f32. Those take a
# small part of the time, and every object but the stubs is one that `whole` needs too.
function(sylvite_f32_archive name whole)
  get_target_property(objects ${whole} SYLVITE_OBJECTS)
  get_property(kept GLOBAL PROPERTY sylvite_objects_f32)
  set(left_out "")
  foreach(group ${SYLVITE_CPU_GROUPS} cuda)
    get_property(kernels GLOBAL PROPERTY sylvite_objects_${group})
    list(APPEND left_out ${kernels})
  endforeach()
  list(REMOVE_ITEM left_out ${kept})
  list(REMOVE_ITEM objects ${left_out})

  list(TRANSFORM left_out REPLACE "^.*/(.*)\\.o$" "\\1")
  sylvite_kernel_stubs(${name}_stubs ${left_out})
  sylvite_merge(${name} EXCLUDE_FROM_ALL OBJECTS ${objects} $<TARGET_OBJECTS:${name}_stubs>
                AFTER ${whole}_shared_objects sylvite_kernels_f32 ${name}_stubs)
endfunction()
