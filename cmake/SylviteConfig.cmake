# find_package(Sylvite) gives the target sylvite::sylvite.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/SylviteTargets.cmake")
