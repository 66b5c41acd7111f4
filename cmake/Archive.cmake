# The last step of the build: merges the runtime and the kernels into a static library.
include(Tunings)
find_package(Threads REQUIRED)
# With Clang, CMAKE_LINKER may be lld, which cannot dissolve section groups.
find_program(SYLVITE_GNU_LD NAMES ld.bfd ld REQUIRED)

# An archive's objects, all but the tuned kernels and their table.
function(sylvite_untuned_objects result name avx512_group)
  # CMake counts a precompiled header among the objects.
  set(${result} "$<FILTER:$<TARGET_OBJECTS:sylvite_runtime>,INCLUDE,\\.o$>"
                $<TARGET_OBJECTS:${name}_isa>)
  foreach(group baseline avx2 ${avx512_group} cuda)
    get_property(kernels GLOBAL PROPERTY sylvite_objects_${group})
    list(APPEND ${result} ${kernels})
  endforeach()
  return(PROPAGATE ${result})
endfunction()

# sylvite_archive(<name> <AVX-512 group> [EXCLUDE_FROM_ALL] [TUNINGS <folder>...])
#
# Merges everything into one object in which only the C API is global. Halide's runtime symbols are
# weak and its hooks are global, so they would otherwise fuse with a user's own Halide.
function(sylvite_archive name avx512_group)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" TUNINGS)
  add_library(${name}_isa OBJECT EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/runtime/dispatch/isa.cpp")
  target_link_libraries(${name}_isa PRIVATE sylvite_runtime_headers)
  sylvite_untuned_objects(objects ${name} ${avx512_group})
  sylvite_tuned_kernels(tuned_objects ${name}_tuned ${arg_TUNINGS})
  list(APPEND objects ${tuned_objects})

  set(drop_unused --gc-sections --gc-keep-exported)
  if(SYLVITE_SANITIZER) # That would also drop part of a fuzzer's tables.
    set(drop_unused "")
  endif()
  add_custom_command(
    OUTPUT ${name}.o
    COMMAND "${SYLVITE_GNU_LD}" -r --force-group-allocation -o ${name}_merged.o ${objects}
    COMMAND "${CMAKE_OBJCOPY}" --wildcard "--keep-global-symbol=sylvite_*" --remove-section=.comment
            ${name}_merged.o
    COMMAND "${SYLVITE_GNU_LD}" -r ${drop_unused} -o ${name}.o ${name}_merged.o
    BYPRODUCTS ${name}_merged.o
    DEPENDS sylvite_runtime ${name}_isa ${name}_tuned sylvite_kernels_${avx512_group} ${objects}
    COMMENT "Merging ${name}.o"
    COMMAND_EXPAND_LISTS VERBATIM)

  add_library(${name} STATIC ${arg_UNPARSED_ARGUMENTS} "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                               $<INSTALL_INTERFACE:include>)
  target_link_libraries(${name} INTERFACE stdc++ m Threads::Threads ${CMAKE_DL_LIBS})
endfunction()
