cmake_minimum_required(VERSION 3.28)
project(Consumer LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)

# Settings that large projects have, and that reach every subdirectory.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
set(CMAKE_UNITY_BUILD ON)
set(BUILD_SHARED_LIBS ON)
add_compile_options(-flto -fvisibility=hidden -ffast-math -fno-exceptions)

add_subdirectory(../../.. sylvite)

add_executable(app ../find_package/app.cpp)
target_link_libraries(app PRIVATE sylvite::sylvite)
target_compile_options(app PRIVATE -fexceptions)

include(../single_operator/programs.cmake)

add_executable(without_cuda EXCLUDE_FROM_ALL ../without_cuda.cpp)
target_link_libraries(without_cuda PRIVATE sylvite::sylvite)
target_compile_options(without_cuda PRIVATE -fexceptions)
