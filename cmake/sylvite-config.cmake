# Gives the target sylvite::sylvite. A file of this name answers to Sylvite and to sylvite.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/sylvite-targets.cmake")
