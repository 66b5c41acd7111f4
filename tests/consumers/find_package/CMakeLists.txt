cmake_minimum_required(VERSION 3.16)
project(App LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Sylvite 0.1 REQUIRED)

add_executable(app app.cpp)
target_link_libraries(app PRIVATE sylvite::sylvite)
