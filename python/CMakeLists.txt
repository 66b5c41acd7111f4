# The package is assembled in the build tree: put this folder's twin there on PYTHONPATH.
include(Nanobind)

nanobind_add_module(sylvite_python NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE core.cpp)
target_link_libraries(sylvite_python PRIVATE sylvite::sylvite)
set_target_properties(sylvite_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY sylvite)
configure_file(sylvite/__init__.py sylvite/__init__.py COPYONLY)

if(SYLVITE_BUILD_TESTS)
  foreach(name core pytorch_tables)
    add_test(NAME python.${name}
             COMMAND Python::Interpreter "${PROJECT_SOURCE_DIR}/tests/python/${name}_test.py")
    set_tests_properties(python.${name} PROPERTIES LABELS python
                         ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}")
  endforeach()
endif()
