# The package is assembled in the build tree: put this folder's twin there on PYTHONPATH.
include(Nanobind)

# From Python 3.12 on, this keeps to the limited API, so one module serves every later Python.
nanobind_add_module(
  sylvite_python STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE
  core/array.cpp
  core/aten/bags.cpp
  core/aten/native_library.cpp
  core/aten/products.cpp
  core/aten/pytorchs_product.cpp
  core/aten/takeover.cpp
  core/bags.cpp
  core/eager.cpp
  core/eager_training.cpp
  core/foreign_memory.cpp
  core/layers.cpp
  core/module.cpp
  core/recurrences.cpp
  core/runner.cpp
  core/scans_and_products.cpp
  core/shared_context.cpp
  core/small_products.cpp
  core/torch_runner.cpp
  core/torch_tensors.cpp
  core/updates.cpp)
target_include_directories(sylvite_python PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(sylvite_python PRIVATE sylvite::sylvite)
# Nothing else is exported, or the loader could join our copy of libstdc++ to another library's.
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__core; local: *; };\n")
target_link_options(sylvite_python PRIVATE
                    "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")
set_target_properties(sylvite_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY sylvite)

if(SKBUILD)
  install(TARGETS sylvite_python LIBRARY DESTINATION sylvite COMPONENT python)
  sylvite_copy_nanobind_licences("${CMAKE_CURRENT_BINARY_DIR}/licences")
  install(DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/licences/"
          DESTINATION "${SKBUILD_METADATA_DIR}/licenses" COMPONENT python)
  install(FILES "${SYLVITE_KERNEL_DIR}/LICENSE.Halide" DESTINATION "${SKBUILD_METADATA_DIR}/licenses"
          COMPONENT python OPTIONAL)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" sylvite/*.py)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${folder}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${source}" "${CMAKE_CURRENT_BINARY_DIR}/${source}"
       SYMBOLIC)
endforeach()
