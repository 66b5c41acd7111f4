# Run time: plain C++ that checks, plans and calls the generated kernels.
include(Tunings)
find_package(Threads REQUIRED)
# With Clang, CMAKE_LINKER may be lld, which cannot dissolve section groups.
find_program(SYLVITE_GNU_LD NAMES ld.bfd ld REQUIRED)

set(CMAKE_CXX_VISIBILITY_PRESET default)

add_library(sylvite_runtime_headers INTERFACE)
target_include_directories(sylvite_runtime_headers INTERFACE "${PROJECT_SOURCE_DIR}"
                                                             "${PROJECT_SOURCE_DIR}/include")
target_include_directories(sylvite_runtime_headers SYSTEM
                           INTERFACE "${PROJECT_BINARY_DIR}/generated" "${SYLVITE_KERNEL_DIR}")
# A "unique" symbol cannot be made local, and the merge drops a hidden one as unused.
target_compile_options(sylvite_runtime_headers
                       INTERFACE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique> -ffunction-sections
                                 -fno-semantic-interposition -fvisibility=default)

add_library(sylvite_runtime OBJECT)
foreach(room core dispatch workers blas cuda context staging bag scan product rows)
  add_subdirectory(${room})
endforeach()
target_link_libraries(sylvite_runtime PUBLIC sylvite_runtime_headers)
sylvite_precompile(sylvite_runtime)
target_compile_definitions(sylvite_runtime PRIVATE SYLVITE_VERSION="${PROJECT_VERSION}")
add_dependencies(sylvite_runtime sylvite_kernels_baseline sylvite_kernels_avx2
                 sylvite_kernels_avx512 sylvite_kernels_cuda)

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

set(folders "${SYLVITE_TUNING_DIR}" "${PROJECT_SOURCE_DIR}")
list(LENGTH folders count)
if(NOT count EQUAL 2)
  message(FATAL_ERROR "SYLVITE_TUNING_DIR is ${SYLVITE_TUNING_DIR}, but CMake cannot take a path "
                      "with a semicolon or an unpaired bracket.")
elseif(SYLVITE_TUNING_DIR AND NOT (IS_ABSOLUTE "${SYLVITE_TUNING_DIR}"
                                   AND IS_DIRECTORY "${SYLVITE_TUNING_DIR}"))
  message(FATAL_ERROR "SYLVITE_TUNING_DIR is ${SYLVITE_TUNING_DIR}, but it must be the absolute "
                      "path of a folder.")
endif()
sylvite_archive(sylvite avx512 TUNINGS ${SYLVITE_TUNING_DIR} "${PROJECT_SOURCE_DIR}/schedules/tuned")
add_library(sylvite::sylvite ALIAS sylvite)

# Where the real AVX-512 kernels cannot run, tests get their tile sizes compiled for AVX2.
file(STRINGS /proc/cpuinfo flags REGEX "^flags" LIMIT_COUNT 1)
if(SYLVITE_BUILD_TESTS AND flags MATCHES " avx2" AND NOT flags MATCHES " avx512vl")
  sylvite_archive(sylvite_avx512_tiles avx512_tiles EXCLUDE_FROM_ALL)
  target_compile_definitions(sylvite_avx512_tiles_isa PRIVATE SYLVITE_AVX512_TILES_ON_AVX2)
  set(SYLVITE_TEST_AVX512_TILES TRUE PARENT_SCOPE)
endif()
