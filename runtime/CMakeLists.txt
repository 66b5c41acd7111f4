# Run time: plain C++ that checks, plans and calls the generated kernels.
include(Archive)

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
add_dependencies(sylvite_runtime_headers sylvite_signatures)

add_library(sylvite_runtime OBJECT)
# A parent project may name no kind of build, which would leave the runtime slow and large.
target_compile_options(sylvite_runtime PRIVATE $<$<CONFIG:>:-O2>)
foreach(room core dispatch workers blas cuda context staging bag scan recurrence product linear rows)
  add_subdirectory(${room})
endforeach()
target_link_libraries(sylvite_runtime PUBLIC sylvite_runtime_headers)
sylvite_precompile(sylvite_runtime)
target_compile_definitions(sylvite_runtime PRIVATE SYLVITE_VERSION="${PROJECT_VERSION}")

if(NOT SYLVITE_CUDA)
  get_property(kernels GLOBAL PROPERTY sylvite_kernels_left_out)
  sylvite_kernel_stubs(sylvite_cuda_stubs ${kernels})
endif()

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

if(SYLVITE_BUILD_EXAMPLES)
  sylvite_f32_archive(sylvite_f32 sylvite)
endif()

# Where the real AVX-512 kernels cannot run, tests get their tile sizes compiled for AVX2.
file(STRINGS /proc/cpuinfo flags REGEX "^flags" LIMIT_COUNT 1)
if(SYLVITE_BUILD_TESTS AND NOT SYLVITE_ON_ARM AND flags MATCHES " avx2"
   AND NOT flags MATCHES " avx512vl")
  sylvite_archive(sylvite_avx512_tiles avx512_tiles EXCLUDE_FROM_ALL)
  target_compile_definitions(sylvite_avx512_tiles_isa PRIVATE SYLVITE_AVX512_TILES_ON_AVX2)
  set(SYLVITE_TEST_AVX512_TILES TRUE PARENT_SCOPE)
endif()
